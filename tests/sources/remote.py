"""A REST API on a loopback port, whose answers a test writes."""

import inspect
import time
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import RawTestServer

SECRET = "s3cr3t/Value+9="


class Remote:
    def __init__(self):
        self.requests = []
        self.answer = lambda _: [{"n": 1}]
        """Gives a response, or what to send as JSON."""

    async def handle(self, request):
        request.arrived, request.sent = time.time(), await request.json() if request.can_read_body else None
        self.requests.append(request)
        answer = self.answer(request)
        answer = await answer if inspect.isawaitable(answer) else answer
        return answer if isinstance(answer, web.StreamResponse) else web.json_response(answer)

    def script(self, *answers):
        remaining = iter(answers)
        self.answer = lambda _: next(remaining)

    def definition(self, **fields):
        return {
            "name": "shop",
            "base_url": f"{self.url}/v1",
            "requests_per_minute": 60_000,
            "endpoints": {"items": {"path": "/items"}},
            "probe": {"every_seconds": 0},
        } | fields


@asynccontextmanager
async def running_remote(host="127.0.0.1"):
    remote = Remote()
    async with RawTestServer(remote.handle, host=host) as server:
        remote.port, remote.url = server.port, f"http://{host}:{server.port}"
        yield remote


def warnings_of(result):
    return {warning["code"]: warning["message"] for warning in result["warnings"]}
