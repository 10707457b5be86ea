"""Refuses an oversized body as soon as it is known to be one, and with a problem, which Starlette's limit does not."""

from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from treadle_contracts.problems import Refused
from treadle_runtime.settings import Settings

UPLOAD_PATHS = {"/v1/datasets"}


@dataclass(frozen=True)
class BodyLimit:
    app: ASGIApp
    settings: Settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        setting = "max_upload_bytes" if scope["path"] in UPLOAD_PATHS else "max_body_bytes"
        limit, received = getattr(self.settings, setting), 0

        def check(size: int) -> None:
            if size > limit:
                raise Refused(413, "too_large", f"The body is over the limit of {limit:,} bytes ({setting}).")

        async def counted() -> Message:
            nonlocal received
            if not received:
                check(int(Headers(scope=scope).get("content-length", 0)))
            message = await receive()
            received += len(message.get("body", b""))
            check(received)
            return message

        await self.app(scope, counted if scope["method"] != "GET" else receive, send)
