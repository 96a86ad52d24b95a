"""A minimal stdio server that lists the tools of the last file that it is given, so that timings measure the client."""

import json
import sys

with open(sys.argv[-1], encoding="utf-8") as file:
    TOOLS = file.read()
GREETING = (
    '{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"bench","version":"1"}}'
)
RESULTS = {
    "initialize": GREETING,
    "tools/list": TOOLS,
    "tools/call": '{"content":[{"type":"text","text":"done"}]}',
}

for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = RESULTS.get(request["method"])
        body = f'"result":{result}' if result else '"error":{"code":-32601,"message":"Method not found"}'
        print(f'{{"jsonrpc":"2.0","id":{json.dumps(request["id"])},{body}}}', flush=True)
