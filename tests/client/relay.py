"""A TCP relay in front of the gateway, whose connections a test can break."""

import asyncio
from contextlib import asynccontextmanager, suppress
from urllib.parse import urlsplit


class Relay:
    def __init__(self, port):
        self.sent = b""
        """Everything that clients have sent."""
        self.received = b""
        """Everything that has reached them."""
        self.answers_to_lose = 0
        self._port = port
        self._writers = []

    def cut(self):
        while self._writers:
            self._writers.pop().close()

    async def serve(self, from_client, to_client):
        from_gateway, to_gateway = await asyncio.open_connection("127.0.0.1", self._port)
        self._writers += [to_client, to_gateway]
        with suppress(ConnectionError):
            await asyncio.gather(self._requests(from_client, to_gateway), self._answers(from_gateway, to_client))

    async def _requests(self, source, sink):
        while data := await source.read(2**16):
            self.sent += data
            sink.write(data)
        sink.close()

    async def _answers(self, source, sink):
        while data := await source.read(2**16):
            if self.answers_to_lose:
                self.answers_to_lose -= 1
                break
            self.received += data
            sink.write(data)
        sink.close()


@asynccontextmanager
async def relay_to(url):
    relay = Relay(urlsplit(url).port)
    async with await asyncio.start_server(relay.serve, "127.0.0.1", 0) as server:
        relay.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        try:
            yield relay
        finally:
            relay.cut()
