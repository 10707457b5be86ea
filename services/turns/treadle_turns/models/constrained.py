"""Tool calling for models that cannot be trusted to do it natively: a JSON Schema leaves them no other form."""

import json
from collections.abc import Sequence
from itertools import groupby, takewhile

from treadle_contracts.models import AssistantMessage, ChatMessage, ToolDescription, ToolMessage, UserMessage
from treadle_contracts.rendering import split_tables, tells_of_failure
from treadle_contracts.values import Json
from treadle_turns.models.worked_examples import QUERY_EXAMPLES

MAX_CALLS_PER_TURN = 4
MAX_REPLY_TOKENS = 512
"""Small models ramble."""
MAX_RESULT_CHARACTERS = 1200
"""A digit can be a token, so one result of full length could fill a local model's context."""

ADMISSION = "My last tool call failed, so I have no answer. Try rewording the question."

_FORMS = 'Reply with {"tool": NAME, "arguments": {...}} to use a tool, or with {"answer": TEXT}. The tools:'

Said = tuple[str, str]
"""A role and its words."""


def constrained_fields(system: str, history: Sequence[ChatMessage], tools: Sequence[ToolDescription]) -> Json:
    """The part of a request's body that asks for `{"tool": …, "arguments": …}` or `{"answer": …}`."""
    limits = {"temperature": 0}  # Sampling makes small models worse at SQL.
    if not tools:
        return {"messages": _joined([("system", system), *map(_in_words, history)]), **limits}

    # The tables go after the examples, next to the questions about them. All that comes before them is then
    # the same in every conversation, and the server reads it only once.
    instructions, tables = split_tables(system)
    examples = QUERY_EXAMPLES if any(tool.name == "query" for tool in tools) else ()
    said = [
        ("system", instructions),
        ("system", "\n".join([_FORMS, *map(_signature, tools)])),
        *map(_in_json, examples),
        ("user", tables),
        *map(_in_json, history),
    ]
    offered = () if _must_answer(history) else tools
    calls = [_object(tool={"const": tool.name}, arguments=tool.parameters) for tool in offered]
    schema = {"anyOf": [*calls, _object(answer=_answer(history))]}
    response_format = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
    return {"messages": _joined(said), **limits, "response_format": response_format}


def _must_answer(history: Sequence[ChatMessage]) -> bool:
    """A small model that has repeated a call once would repeat it for ever."""
    turn = takewhile(lambda message: not isinstance(message, UserMessage), reversed(history))
    replies = [message for message in turn if isinstance(message, AssistantMessage)]
    calls = [(call.name, call.arguments) for reply in replies for call in reply.calls]
    return len(calls) >= MAX_CALLS_PER_TURN or len(set(calls)) < len(calls)


def _answer(history: Sequence[ChatMessage]) -> Json:
    """After a call that failed, a small model would make up the result. It may only try again or say so."""
    failed = history and isinstance(history[-1], ToolMessage) and tells_of_failure(history[-1].text)
    return {"const": ADMISSION} if failed else {"type": "string"}


def _signature(tool: ToolDescription) -> str:
    return f"- {tool.name}({', '.join(tool.parameters.get('properties', ()))}): {tool.description}"


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _in_words(message: ChatMessage) -> Said:
    if not isinstance(message, ToolMessage):
        return message.role, message.text
    if len(message.text) <= MAX_RESULT_CHARACTERS:
        return "user", f"Result: {message.text}"
    kept = message.text[:MAX_RESULT_CHARACTERS]
    return "user", "Result: " + (kept.rpartition("\n")[0] or kept) + "\n(The rest is left out.)"


def _in_json(message: ChatMessage) -> Said:
    if not isinstance(message, AssistantMessage):
        return _in_words(message)
    calls = [f'{{"tool": "{call.name}", "arguments": {call.arguments}}}' for call in message.calls]
    return "assistant", "\n".join(calls) or json.dumps({"answer": message.text}, ensure_ascii=False)


def _joined(said: Sequence[Said]) -> list[Json]:
    """Many chat templates insist that roles alternate."""
    runs = groupby(((role, text) for role, text in said if text.strip()), key=lambda each: each[0])
    return [{"role": role, "content": "\n\n".join(text for _, text in run)} for role, run in runs]
