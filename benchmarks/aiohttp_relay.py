"""What the proxy's HTTP library costs alone. It forwards each request, and reads no body: aiohttp_relay.py URL PORT."""

import asyncio
import sys

import aiohttp
from aiohttp import web
from yarl import URL


async def serve(url, port):
    async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as session:

        async def forward(request):
            body = await request.read()
            async with session.request(request.method, url, headers=request.headers, data=body) as response:
                return web.Response(
                    status=response.status, headers=response.headers, body=await response.read()
                )

        runner = web.ServerRunner(web.Server(forward, access_log=None))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port).start()
        await asyncio.Event().wait()


asyncio.run(serve(URL(sys.argv[1]), int(sys.argv[2])))
