# shellcheck shell=bash
from_pypi json-schema check-jsonschema
from_debian faketime faketime
