"""Tool calling for models that cannot be trusted to do it natively: a JSON Schema leaves them no other form."""

import json
from collections.abc import Sequence

from treadle_contracts.models import AssistantMessage, ChatMessage, ToolMessage
from treadle_contracts.tools import ToolSpec
from treadle_contracts.values import Json


def constrained_fields(system: str, history: Sequence[ChatMessage], tools: Sequence[ToolSpec]) -> Json:
    """The part of a request's body that asks for `{"tool": …, "arguments": …}` or `{"answer": …}`."""
    described = "\n".join(f"- {tool.name}: {tool.description}" for tool in tools)
    messages = [{"role": "system", "content": f"{system}\n\nReply in JSON.\n{described}"}, *map(_message, history)]
    forms = [_object(tool={"const": tool.name}, arguments=tool.parameters) for tool in tools]
    schema = {"anyOf": [*forms, _object(answer={"type": "string"})]}
    return {
        "messages": messages,
        "temperature": 0,
        "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}},
    }


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _message(message: ChatMessage) -> Json:
    if isinstance(message, AssistantMessage):
        calls = [f'{{"tool": "{call.name}", "arguments": {call.arguments}}}' for call in message.calls]
        return {"role": "assistant", "content": "\n".join(calls) or json.dumps({"answer": message.text})}
    return {"role": "user", "content": f"Result: {message.text}" if isinstance(message, ToolMessage) else message.text}
