"""A stdio server whose answers depend on the client: by_client.py FILE.

FILE has a script, as scripted.py takes it, for each era that is served: "modern" and "legacy". The
script's "capable" overrides it for a client that declares elicitation. "late" tools are registered
a moment after `initialized`. Each start is logged, and a second copy beside a running one fails.
"""

import fcntl
import json
import sys
import threading
from pathlib import Path

from scripted import MODERN, answer, error, send

PREFIX = "io.modelcontextprotocol/"


def script_for(era, capabilities):
    script = eras[era]
    overrides = script.get("capable", {}) if "elicitation" in capabilities else {}
    return {**script, **overrides, "revision": MODERN if era == "modern" else "2025-11-25"}


def register_late_tools(script):
    script["tools"] = script["tools"] + script["late"]
    send({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})


def call_tool(name):
    if name == "confirm":
        send({"jsonrpc": "2.0", "id": "question", "method": "elicitation/create", "params": {}})
        name = json.loads(next(sys.stdin))["result"]["action"]
    return {"result": {"content": [{"type": "text", "text": name}]}}


def serve():
    legacy = None
    for line in sys.stdin:
        request = json.loads(line)
        method, params = request["method"], request.get("params", {})
        modern_capabilities = params.get("_meta", {}).get(f"{PREFIX}clientCapabilities")
        if method == "initialize" and "legacy" in eras:
            legacy = script_for("legacy", params["capabilities"])
        if method == "notifications/initialized" and "late" in legacy:
            threading.Timer(0.05, register_late_tools, [legacy]).start()
        if "id" not in request:
            continue
        if method == "tools/call":
            reply = call_tool(params["name"])
        elif modern_capabilities is not None:
            is_served = "modern" in eras
            reply = answer(script_for("modern", modern_capabilities), request) if is_served else error(-32601)
        elif legacy and method in legacy.get("dies_on", ()):
            sys.exit(3)
        else:
            reply = answer(legacy, request) if legacy else error(-32022, supported=[MODERN])
        send({"jsonrpc": "2.0", "id": request["id"], **reply})


path = Path(sys.argv[1])
eras = json.loads(path.read_text())
with path.with_suffix(".starts").open("a") as starts:
    fcntl.flock(starts, fcntl.LOCK_EX | fcntl.LOCK_NB)
    print("started", file=starts, flush=True)
    serve()
