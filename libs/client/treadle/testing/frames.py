"""A reply as the server-sent events of OpenAI's chat completions."""

import json
import re
from collections.abc import Iterator

from treadle.testing.replies import Reply
from treadle_contracts.values import Json


def frames(reply: Reply, model: str, number: int) -> Iterator[bytes]:
    """`number` counts the server's requests, which keeps the ids that it makes up distinct."""
    envelope = {"id": f"chatcmpl-{number}", "object": "chat.completion.chunk", "created": 1, "model": model}
    for chunk in _chunks(reply, number) if reply.chunks is None else reply.chunks:
        yield chunk if isinstance(chunk, bytes) else f"data: {json.dumps(envelope | chunk)}\n\n".encode()
    if not reply.cut:
        yield b"data: [DONE]\n\n"


def _chunks(reply: Reply, number: int) -> Iterator[Json]:
    first, *rest = list(_deltas(reply, number)) or [{}]
    for delta in [{"role": "assistant", **first}, *rest]:
        yield {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    if reply.cut:
        return
    finish_reason = reply.finish_reason or ("tool_calls" if reply.calls else "stop")
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}]}
    if reply.usage:
        read, written = reply.usage
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        yield {"choices": [], "usage": usage}


def _deltas(reply: Reply, number: int) -> Iterator[Json]:
    for field, text in [("reasoning_content", reply.reasoning), ("content", reply.text)]:
        yield from ({field: word} for word in re.findall(r"\S+\s*|\s+", text))
    for index, call in enumerate(reply.calls):
        arguments = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
        middle = len(arguments) // 2
        opening = {
            "index": index,
            "id": f"call_{number}_{index}" if call.id is None else call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": arguments[:middle]},
        }
        yield {"tool_calls": [opening]}
        yield {"tool_calls": [{"index": index, "function": {"arguments": arguments[middle:]}}]}
