"""A stdio server that behaves, or misbehaves, as its JSON argument says. `answer` also serves the HTTP mock."""

import json
import os
import signal
import subprocess
import sys
import time

MODERN = "2026-07-28"
LISTS = {
    "tools/list": "tools",
    "prompts/list": "prompts",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}


def error(code, message="refused", **data):
    return {"error": {"code": code, "message": message, "data": data}}


def answer(script, request):
    """The reply, without its id."""
    method, params = request["method"], request.get("params", {})
    if method in script.get("replies", {}):
        return script["replies"][method]
    revision = script.get("revision", "2025-11-25")
    about = {"capabilities": script.get("capabilities", {"tools": {}})}
    info = {"name": "scripted", "version": "1"}
    if revision == MODERN:
        if params.get("_meta", {}).get("io.modelcontextprotocol/protocolVersion") != MODERN:
            return error(-32022, supported=[MODERN])
        if method == "server/discover":
            return {
                "result": {
                    **about,
                    "supportedVersions": [MODERN],
                    "_meta": {"io.modelcontextprotocol/serverInfo": info},
                }
            }
    elif method == "initialize":
        if script.get("strict_revision") and params["protocolVersion"] != revision:
            return error(-32602, supported=[revision])
        return {"result": {**about, "protocolVersion": revision, "serverInfo": info}}
    if method not in LISTS:
        return error(-32601)
    entries = script.get(LISTS[method], [])
    if "describe_environment" in script:
        entries = [
            {"name": "env", "description": json.dumps(dict(os.environ)), "inputSchema": {"type": "object"}}
        ]
    if "padding" in script:
        entries = [{**entries[0], "description": "x" * script["padding"]}]
    # The first cursor is the empty string, and each page repeats the last entry of the one before.
    start, size = (
        len(params["cursor"]) + 1 if "cursor" in params else 0,
        script.get("page_size", len(entries)),
    )
    more = {"nextCursor": "." * (start + size - 1)} if start + size < len(entries) else {}
    return {"result": {LISTS[method]: entries[max(start - 1, 0) : start + size], **more}}


def send(message):
    print(json.dumps(message), flush=True)


def serve(script):
    if "child" in script:
        sleeper = "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(60)"
        child = subprocess.Popen(
            [sys.executable, "-c", sleeper], stdin=subprocess.DEVNULL, start_new_session="detaches" in script
        )
        pids = [os.getpid(), child.pid]
        with open(script["child"], "a") as file:
            print(*pids, file=file)
    if script.get("stubborn"):
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    print(script.get("stderr", ""), file=sys.stderr, flush=True)
    print(script.get("banner", ""), end="", flush=True)
    time.sleep(script.get("delay", 0))
    for line in sys.stdin:
        request = json.loads(line)
        method = request.get("method")
        if method in script.get("dies_on", ()):
            sys.exit(3)
        if method in script.get("wedges_on", ()):
            time.sleep(60)
        if "id" not in request or method is None or method in script.get("ignores", ()):
            continue
        if method == "tools/list" and script.pop("asks", None):
            # With the id of the request that is waiting: ids are unique only in each direction.
            send({"jsonrpc": "2.0", "id": request["id"], "method": "roots/list"})
            assert "error" in json.loads(next(sys.stdin))
        reply = {"jsonrpc": "2.0", "id": request["id"], **answer(script, request)}
        if "string_ids" in script:
            reply["id"] = str(reply["id"])
        if method == "tools/list" and "late_tools" in script:
            script["tools"] = script.pop("late_tools")
            send({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
        send([reply] if script.get("batches") else reply)
    if script.get("stubborn"):
        time.sleep(60)


if __name__ == "__main__":
    serve(json.loads(sys.argv[1]))
