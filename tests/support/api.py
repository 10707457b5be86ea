"""The HTTP API with nothing in between: no retries, no resuming, and no types."""

import asyncio
import json
from contextlib import asynccontextmanager

from httpx_sse import aconnect_sse


class Stream:
    """Frames are the `data:` objects, each with its `id:` (or None) added."""

    def __init__(self, source):
        self._lines = source.response.aiter_lines()
        self.frames = []

    async def next(self):
        fields = {}
        async for line in self._lines:
            if name := line.partition(": ")[0].strip(":"):
                fields[name] = line.partition(": ")[2]
            elif fields:
                frame = json.loads(fields["data"]) | {"id": fields.get("id")}
                assert frame["type"] == fields["event"]
                self.frames.append(frame)
                return frame
        return None

    async def until(self, frame_type, **data):
        async with asyncio.timeout(40):
            while frame := await self.next():
                if frame["type"] == frame_type and data.items() <= frame["data"].items():
                    return frame
        raise AssertionError(f"the stream ended with no {frame_type}")


class Api:
    tenant = "default"

    def __init__(self, http, url, key):
        self.http, self.url, self.key = http, url, key

    async def request(self, method, path, *, headers=None, **options):
        headers = {"Authorization": f"Bearer {self.key}"} | (headers or {})
        return await self.http.request(method, self.url + path, headers=headers, **options)

    async def get(self, path, *, expect=200, **params):
        return _checked(await self.request("GET", path, params=params or None), expect)

    async def post(self, path, body=None, *, expect=(200, 201, 202), key=None):
        headers = {"Content-Type": "application/json"} | ({"Idempotency-Key": key} if key else {})
        return _checked(await self.request("POST", path, content=json.dumps(body or {}), headers=headers), expect)

    async def upload(self, filename, content, *, expect=201, key=None, **fields):
        headers, files = {"Idempotency-Key": key} if key else {}, {"file": (filename, content)}
        return _checked(await self.request("POST", "/v1/datasets", files=files, data=fields, headers=headers), expect)

    async def call(self, tool, conversation=None, /, **arguments):
        return await self.post(
            f"/v1/tools/{tool}", {"arguments": arguments, "conversation_id": conversation}, expect=200
        )

    async def conversation(self, **body):
        return (await self.post("/v1/conversations", body))["id"]

    async def send(self, conversation, text, *, key=None, **body):
        return (await self.post(f"/v1/conversations/{conversation}/messages", {"text": text, **body}, key=key))[
            "turn_id"
        ]

    @asynccontextmanager
    async def stream(self, conversation, after=None):
        headers = {"Authorization": f"Bearer {self.key}"} | ({"Last-Event-ID": after} if after else {})
        async with aconnect_sse(
            self.http, "GET", f"{self.url}/v1/conversations/{conversation}/stream", headers=headers
        ) as s:
            assert s.response.status_code == 200
            yield Stream(s)

    async def finished(self, conversation, turn):
        """The stored frames of a turn, once it is done."""
        async with self.stream(conversation) as stream:
            await stream.until("done", turn_id=turn)
        return [frame for frame in stream.frames if frame["id"] and frame["data"].get("turn_id") == turn]

    async def turn(self, conversation, text, **body):
        return await self.finished(conversation, await self.send(conversation, text, **body))

    async def all(self, path, **params):
        items, cursor = [], {}
        while True:
            page = await self.get(path, **params, **cursor)
            items += page["items"]
            if not page["next_cursor"]:
                return items
            cursor = {"cursor": page["next_cursor"]}

    async def events(self, thread, event_type=None):
        events = await self.all(f"/v1/threads/{thread}/events")
        return [event["data"] for event in events if event["type"] == event_type] if event_type else events

    async def messages(self, conversation):
        return [(m["role"], m["text"]) for m in await self.all(f"/v1/conversations/{conversation}/messages")]


def of_type(frames, frame_type):
    return [frame["data"] for frame in frames if frame["type"] == frame_type]


def end_reason(frames):
    return frames[-1]["data"]["end_reason"]


def _checked(response, expect):
    assert response.status_code in (expect if isinstance(expect, tuple) else (expect,)), response.text
    if response.is_error:
        assert response.headers["content-type"] == "application/problem+json"
        assert response.json()["status"] == response.status_code
    return response.json()
