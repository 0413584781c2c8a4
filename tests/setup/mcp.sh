# shellcheck shell=bash
from_conda node nodejs=26
from_npm mcp @modelcontextprotocol/{server-everything@2026.8.31,server-filesystem@2026.8.31,conformance@0.1.16}
# This SDK speaks the revision that has no handshake.
from_pypi mcp-python mcp==2.4.1 uv
# `uvx` installs a server from these, so that its test needs no network.
once "$ISHU_TEST_TOOLS/mcp-wheels" mcp-server-time==2026.10.19 \
    "$ISHU_TEST_TOOLS/mcp-python/bin/pip" download --quiet --dest "$ISHU_TEST_TOOLS/mcp-wheels" mcp-server-time==2026.10.19
