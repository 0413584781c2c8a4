# shellcheck shell=bash
from_debian socat socat
from_debian tinyproxy tinyproxy-bin
