"""The scripted model's HTTP server."""

import asyncio
import socket
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Self

from aiohttp import web

from treadle.testing.frames import frames
from treadle.testing.replies import Refusal, Reply
from treadle.testing.strictness import objection
from treadle_contracts.values import Json

Script = Sequence[Reply | Refusal] | Callable[[Json], Reply | Refusal]
"""Replies to be taken in order, or a function from a request's body to its reply."""


class ScriptedModel:
    """An OpenAI-compatible endpoint on a free loopback port, for the length of a `with` block.

    It runs on a thread of its own, so plain and async tests use it alike.
    """

    url: str
    """Ends in `/v1`. It is known once the block is entered."""

    def __init__(self, script: Script = ()) -> None:
        self.script = script
        self.requests: list[Json] = []
        """The body of every request, in order of arrival."""
        self.headers: list[Mapping[str, str]] = []
        """The headers of each of `requests`. Their names match in any case."""
        self.rejected: list[str] = []
        """The reason for each 400 that the script did not ask for."""
        self.embed: Callable[[str, str], Sequence[float] | Refusal] = lambda *_: Refusal(404, "`embed` is not set")
        """Serves `/v1/embeddings`: a function from a model's name and a text to its vector."""

    @property
    def script(self) -> Script:
        """Setting it starts the new script from its first reply."""
        return self._script

    @script.setter
    def script(self, script: Script) -> None:
        self._script, self._taken = script, 0

    def __enter__(self) -> Self:
        listener = socket.create_server(("127.0.0.1", 0), backlog=2048)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        self._stopped: Future[None] = Future()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve(listener)], daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set_result(None)
        self._thread.join()

    async def _serve(self, listener: socket.socket) -> None:
        app = web.Application(client_max_size=2**28)
        app.router.add_post("/v1/chat/completions", self._complete)
        app.router.add_post("/v1/embeddings", self._embed)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=2048).start()
        await asyncio.wrap_future(self._stopped)
        await runner.cleanup()

    async def _complete(self, request: web.Request) -> web.StreamResponse:
        try:
            body = dict(await request.json())
        except (TypeError, ValueError):
            return _refuse(self._reject("the body is not a JSON object"))
        self.headers.append(request.headers)
        self.requests.append(body)
        number = len(self.requests)
        reply = self._reject(reason) if (reason := objection(body)) else self._next(body)
        if isinstance(reply, Refusal):
            return _refuse(reply)

        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        with suppress(ConnectionError):
            await response.prepare(request)
            for position, frame in enumerate(frames(reply, body.get("model", ""), number)):
                await response.write(frame)
                if position == 0 and reply.hold:
                    await reply.hold._pass()
        return response

    async def _embed(self, request: web.Request) -> web.Response:
        body = await request.json()
        data = []
        for index, text in enumerate([body["input"]] if isinstance(body["input"], str) else body["input"]):
            if isinstance(vector := self.embed(body["model"], text), Refusal):
                return _refuse(vector)
            data.append({"object": "embedding", "index": index, "embedding": list(vector)})
        return web.json_response({"object": "list", "model": body["model"], "data": data})

    def _next(self, body: Json) -> Reply | Refusal:
        script = self._script
        if callable(script):
            try:
                return script(body)
            except Exception as error:
                return self._reject(f"the script raised {error!r}")
        if self._taken == len(script):
            return self._reject(f"the script ran out: it has no reply number {self._taken + 1}")
        self._taken += 1
        return script[self._taken - 1]

    def _reject(self, reason: str) -> Refusal:
        self.rejected.append(reason)
        return Refusal(400, reason)


def _refuse(refusal: Refusal) -> web.Response:
    headers = {} if refusal.retry_after is None else {"Retry-After": str(refusal.retry_after)}
    return web.json_response({"error": {"message": refusal.message}}, status=refusal.status, headers=headers)
