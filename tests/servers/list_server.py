"""Answers the n-th list request with the n-th case of a file: list_server.py CASES legacy|modern.

A case is `[key, definition]`, where the key names the list, as in `tools`.
"""

import json
import re
import sys
from pathlib import Path

cases = iter(json.loads(Path(sys.argv[1]).read_text()))
is_modern = sys.argv[2] == "modern"
CAPABILITIES = {"tools": {}, "prompts": {}, "resources": {}}
MODERN_FIELDS = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} if is_modern else {}


def send(request, **reply):
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)


for request in map(json.loads, sys.stdin):
    if "id" not in request:
        continue
    if request["method"] == "server/discover" and is_modern:
        send(
            request,
            result={"supportedVersions": ["2026-07-28"], "capabilities": CAPABILITIES, **MODERN_FIELDS},
        )
    elif request["method"] == "initialize":
        info = {"name": "lists", "version": "1"}
        send(
            request,
            result={"protocolVersion": "2025-11-25", "capabilities": CAPABILITIES, "serverInfo": info},
        )
    elif request["method"].endswith("/list"):
        key, definition = next(cases)
        send(request, result={key: [definition], **MODERN_FIELDS})
        if re.search(r"Infinity|\\ud8", json.dumps(definition)):
            # A client that could not parse that line is still waiting. Any other ignores this one.
            send(request, error={"code": -32603, "message": "the list was not read"})
    else:
        send(request, error={"code": -32601, "message": "unknown method"})
