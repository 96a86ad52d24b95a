"""An MCP server on stdio that lists the tools in a file, and logs each call that reaches it.

Arguments: the file of tool definitions, and the log.
"""

import json
import sys
from pathlib import Path

tools_file, call_log = map(Path, sys.argv[1:3])


def answer(method, params):
    if method == "initialize":
        return {
            "protocolVersion": params["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "logging-server", "version": "1.0.0"},
        }
    if method == "tools/list":
        return {"tools": json.loads(tools_file.read_text())}
    if method == "tools/call":
        with call_log.open("a") as log:
            log.write(json.dumps(params) + "\n")
        return {"content": [{"type": "text", "text": f"ran {params['name']}"}]}
    return {} if method == "ping" else None


for line in sys.stdin:
    request = json.loads(line)
    if "id" not in request or "method" not in request:
        continue
    result = answer(request["method"], request.get("params", {}))
    outcome = (
        {"error": {"code": -32601, "message": "Method not found"}} if result is None else {"result": result}
    )
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **outcome}), flush=True)
