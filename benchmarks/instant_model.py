"""An OpenAI-compatible endpoint that takes no time to think, so that only the platform is timed.

It asks for the `echo` tool, and answers a tool's result with 100 chunks of text.
"""

import json
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from aiohttp import web

from treadle_contracts.values import Json

ECHOED = "ping"
_WORDS = ["1", *(f" {number}" for number in range(2, 101))]
ANSWER = "".join(_WORDS)


@contextmanager
def instant_model() -> Iterator[str]:
    """Serve it from a process of its own, and yield its URL."""
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        command = [sys.executable, "-m", __name__, str(listener.fileno())]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as server:
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
            finally:
                server.kill()


def _reply(name: str, deltas: list[Json], finish_reason: str) -> bytes:
    choices = [{"delta": delta, "finish_reason": None} for delta in [{"role": "assistant"}, *deltas]]
    choices.append({"delta": {}, "finish_reason": finish_reason})
    usage = {"prompt_tokens": 20, "completion_tokens": len(deltas), "total_tokens": 20 + len(deltas)}
    chunks = [*({"choices": [{"index": 0, **choice}]} for choice in choices), {"choices": [], "usage": usage}]
    envelope = {"id": name, "object": "chat.completion.chunk", "created": 0, "model": "instant"}
    lines = [*(json.dumps(envelope | chunk) for chunk in chunks), "[DONE]"]
    return "".join(f"data: {line}\n\n" for line in lines).encode()


def _serve(listener: socket.socket) -> None:
    function = {"name": "echo", "arguments": json.dumps({"text": ECHOED})}
    call = {"index": 0, "id": "call_echo", "type": "function", "function": function}
    calling = _reply("calling", [{"tool_calls": [call]}], "tool_calls")
    answering = _reply("answering", [{"content": word} for word in _WORDS], "stop")

    async def complete(request: web.Request) -> web.Response:
        *_, last = (await request.json())["messages"]
        return web.Response(body=answering if last["role"] == "tool" else calling, content_type="text/event-stream")

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    web.run_app(app, sock=listener, backlog=1024, access_log=None, print=None)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
