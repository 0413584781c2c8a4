# shellcheck shell=bash
from_debian socat socat
from_debian squid squid
