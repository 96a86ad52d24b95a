"""A minimal server whose every tool gives its arguments back: mirror_server.py TOOLS [PORT].

It speaks 2026-07-28, on stdio or with a port on HTTP, and costs far less than what stands in front of it.
"""

import json
import sys
from pathlib import Path

TOOLS = json.loads(Path(sys.argv[1]).read_text())


def answer(request):
    if request["method"] == "server/discover":
        result = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
    elif request["method"] == "tools/list":
        result = {"tools": TOOLS}
    else:
        arguments = request["params"]["arguments"]
        result = {
            "content": [{"type": "text", "text": json.dumps(arguments)}],
            "structuredContent": arguments,
        }
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": {"resultType": "complete", **result}})


def serve_http(port):
    from aiohttp import web

    async def respond(request):
        return web.json_response(text=answer(await request.json()))

    app = web.Application()
    app.router.add_post("/mcp", respond)
    web.run_app(app, host="127.0.0.1", port=port, access_log=None)


if sys.argv[2:]:
    serve_http(int(sys.argv[2]))
else:
    for line in sys.stdin:
        print(answer(json.loads(line)), flush=True)
