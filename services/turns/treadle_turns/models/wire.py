"""A request as the body of a chat completion."""

from treadle_contracts.models import (
    AssistantMessage,
    ChatMessage,
    ModelRequest,
    RequestedCall,
    ToolDescription,
    UserMessage,
)
from treadle_contracts.values import Json
from treadle_turns.models.constrained import constrained_fields
from treadle_turns.models.history import repaired


def request_body(request: ModelRequest) -> Json:
    """Depends on `request` alone: its hash is in the log, and replay must arrive at the same one."""
    body: Json = {
        "model": request.model.name.partition("/")[2],
        "stream": True,
        "stream_options": {"include_usage": True},
    }
    history = list(repaired(request.messages))
    system = request.system.strip()
    if request.model.tool_calling == "constrained":
        return body | constrained_fields(system, history, request.tools)
    opening = [{"role": "system", "content": system}] if system else []
    body["messages"] = [*opening, *map(_message, history)]
    if request.tools:
        body["tools"] = [_tool(tool) for tool in request.tools]
    return body


def _message(message: ChatMessage) -> Json:
    if isinstance(message, UserMessage):
        return {"role": "user", "content": message.text}
    if isinstance(message, AssistantMessage):
        text = message.text if message.text.strip() else None
        calls = {"tool_calls": [_call(call) for call in message.calls]} if message.calls else {}
        return {**message.provider_fields, "role": "assistant", "content": text, **calls}
    return {"role": "tool", "tool_call_id": message.call_id, "content": message.text}


def _call(call: RequestedCall) -> Json:
    function = {"name": call.name, "arguments": call.arguments}
    return {**call.provider_fields, "id": call.id, "type": "function", "function": function}


def _tool(tool: ToolDescription) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function}
