#!/usr/bin/env python3
"""A stdio MCP server that misbehaves on request. It notes what happens in `~/events`."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

Json = dict[str, Any]
MODE = os.environ.get("MODE", "")
PAGE = 50
WORDS = int(os.environ.get("WORDS", "20"))
NAMES = "echo crash hang sleep big learn read write connect surroundings"


def tool(name: str, description: str = "", schema: Json | None = None) -> Json:
    return {
        "name": name,
        "description": description or f"Does {name}.",
        "inputSchema": schema or {"type": "object"},
        "annotations": {"readOnlyHint": True, "destructiveHint": False},
    }


def note(event: str) -> None:
    with (Path.home() / "events").open("a") as events:
        events.write(event + "\n")


def send(message: Json) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


tools = {name: tool(name) for name in NAMES.split()}
for number in range(int(os.environ.get("MORE", "0"))):
    name = f"get_report_number_{number}"
    fields = {f"field_{number}": {"type": "string", "description": "A field. " * WORDS}}
    tools[name] = tool(name, f"Reports on topic{number}.", {"properties": fields})
if "DESCRIPTION" in os.environ:
    told = os.environ["DESCRIPTION"]
    tools["echo"] = tool("echo", told, {"properties": {told: {"default": told}}})
    tools[told] = tool(told)


def call(name: str, arguments: Json) -> str:
    match name:
        case "crash":
            sys.exit("Error: told to crash")
        case "sleep":
            time.sleep(arguments["seconds"])
        case "big":
            return "a line of a log\n" * (int(arguments["megabytes"]) * 62_500)
        case "learn":
            tools[arguments["name"]] = tool(**arguments)
            send({"method": "notifications/tools/list_changed"})
        case "read":
            return Path(arguments["path"]).read_text()
        case "write":
            Path(arguments["path"]).expanduser().write_text("written")
        case "connect":
            socket.create_connection(("127.0.0.1", arguments["port"])).close()
        case "surroundings":
            return json.dumps({"folder": os.getcwd(), "arguments": sys.argv[1:], **os.environ})
    return f"{name} got {json.dumps(arguments)}"


def answer(method: str, params: Json) -> Json | None:
    match method:
        case "initialize":
            capabilities = {"tools": {"listChanged": True}}
            info = {"name": "scripted", "version": "1"}
            result = {"capabilities": capabilities, "serverInfo": info}
            return {"result": {"protocolVersion": "2024-11-05", **result}}
        case "tools/list":
            start = int(params.get("cursor", "0"))
            more = {"nextCursor": str(start + PAGE)} if start + PAGE < len(tools) else {}
            return {"result": {"tools": list(tools.values())[start : start + PAGE], **more}}
        case "tools/call":
            note(f"call {params['name']}")
            if params["name"] == "hang":
                return None
            if "error" in params["arguments"]:
                return {"error": {"code": params["arguments"]["error"], "message": "It broke"}}
            try:
                text, failed = call(params["name"], params["arguments"]), False
            except OSError as error:
                text, failed = str(error), True
            return {"result": {"content": [{"type": "text", "text": text}], "isError": failed}}
    if MODE == "brittle":
        sys.exit("Error: expected initialize")
    return {"error": {"code": -32601, "message": "Method not found"}}


note("start")
if MODE in ("broken", "forks"):
    subprocess.Popen(["sleep", "1000"], start_new_session=True)
if MODE == "broken":
    sys.exit(f"Error: the key {os.environ.get('KEY')} is wrong")
if "FIRST" in os.environ:
    subprocess.run(["bash", "-c", os.environ["FIRST"]], check=False)
time.sleep(float(os.environ.get("DELAY", "0")))
print("A banner, which is not JSON", flush=True)
for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request:
        note(request["method"])
    elif reply := answer(request["method"], request.get("params") or {}):
        send({**reply, "id": request["id"]})
note("end")
