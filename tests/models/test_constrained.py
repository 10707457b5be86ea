"""Schema-constrained tool calling, with the scripted model in the part of a small one."""

import json
from dataclasses import replace

import pytest

from tests.models.asking import QUERY, QUESTION, delta, finish
from treadle.testing import Reply
from treadle_contracts.datasets import Column, Table
from treadle_contracts.models import AssistantMessage, RequestedCall, ToolMessage
from treadle_contracts.rendering import render_result, render_tables
from treadle_contracts.tools import Err, Hint, Ok
from treadle_contracts.values import Blob
from treadle_turns.models.constrained import ADMISSION, MAX_CALLS_PER_TURN, MAX_RESULT_CHARACTERS, constrained_fields
from treadle_turns.models.constrained_reply import ConstrainedReply
from treadle_turns.models.text import StreamedText


@pytest.fixture
def small(endpoint):
    return replace(endpoint, tool_calling="constrained")


def round_of(sql: str, result: str = "1") -> list:
    call = RequestedCall(id="x", name="query", arguments=json.dumps({"sql": sql}))
    return [AssistantMessage(calls=[call]), ToolMessage(call_id="x", text=result)]


def allowed_forms(*history) -> list[str]:
    schema = constrained_fields("", history, [QUERY])["response_format"]["json_schema"]["schema"]
    return [form["required"][0] for form in schema["anyOf"]]


async def test_a_call_is_read_from_the_json_and_shown_to_nobody(small):
    answered = await small.ask(Reply('{"tool": "query", "arguments": {"sql": "SELECT 1"}}'))

    assert [(call.name, call.arguments) for call in answered.message.calls] == [("query", '{"sql": "SELECT 1"}')]
    assert (answered.finish_reason, answered.message.text, small.deltas) == ("tool_calls", "", [])
    assert "tools" not in small.server.requests[0]
    assert small.server.requests[0]["response_format"]["type"] == "json_schema"


@pytest.mark.parametrize("reply", ['{"answer": "Say \\"hi\\""}', 'Say "hi"', '{"why": 1, "answer": "Say \\"hi\\""}'])
async def test_an_answer_is_streamed_without_its_json(small, reply):
    answered = await small.ask(Reply(chunks=[*(delta(content=character) for character in reply), finish()]))

    assert answered.message.text == small.streamed() == 'Say "hi"'


async def test_a_call_cut_by_length_is_not_shown_as_an_answer(small):
    answered = await small.ask(Reply('{"tool": "query", "arguments": {"sql": "SEL', finish_reason="length"))

    assert (answered.finish_reason, answered.message.text) == ("length", "")
    assert answered.message.calls[0].arguments == '{"sql": "SEL'


def test_each_character_of_an_answer_is_let_through_as_soon_as_it_is_whole():
    answer = 'a "b"\n\\u é🐧}'
    reply, text = ConstrainedReply(), StreamedText()

    pieces = [text.add(reply.add(character)) for character in json.dumps({"answer": answer}, indent=1)]
    assert list(filter(None, pieces)) == list(answer)


def test_a_repeated_call_or_too_many_leave_only_the_answer_until_the_next_message():
    many = [message for number in range(MAX_CALLS_PER_TURN) for message in round_of(str(number))]

    assert allowed_forms(QUESTION, *round_of("a"), *round_of("b")) == ["tool", "answer"]
    assert allowed_forms(QUESTION, *round_of("a"), *round_of("a")) == ["answer"]
    assert allowed_forms(QUESTION, *many) == ["answer"]
    assert allowed_forms(QUESTION, *many, QUESTION) == ["tool", "answer"]


@pytest.mark.parametrize(
    ("result", "answer"),
    [
        (Ok(), {"type": "string"}),
        (Hint(hint_kind="schema", message="No such column."), {"const": ADMISSION}),
        (Err(err_kind="timeout", message="Too slow."), {"const": ADMISSION}),
    ],
)
def test_no_answer_can_be_made_up_after_a_call_that_failed(result, answer):
    fields = constrained_fields("", [QUESTION, *round_of("a", render_result(result))], [QUERY])

    call, answering = fields["response_format"]["json_schema"]["schema"]["anyOf"]
    assert (call["required"][0], answering["properties"]) == ("tool", {"answer": answer})


def test_tables_stand_next_to_the_question_and_roles_alternate():
    table = Table(name="t", rows=2, columns=[Column(name="n", type="BIGINT")], parquet=Blob(sha256="", size=0))
    tables = render_tables([table])

    system, *rest = constrained_fields(f"Be brief.\n\n{tables}", [QUESTION], [QUERY])["messages"]
    assert system["content"].startswith("Be brief.")
    assert rest[-1]["content"] == f"{tables}\n\nHow many?"
    assert [message["role"] for message in rest] == ["user", "assistant"] * (len(rest) // 2) + ["user"]


def test_a_long_result_is_cut_between_rows_and_says_so():
    fields = constrained_fields("", [QUESTION, *round_of("a", "12345\n" * 1000)], [QUERY])

    result = fields["messages"][-1]["content"]
    assert result.endswith("\n12345\n(The rest is left out.)")
    assert len(result) < MAX_RESULT_CHARACTERS + 50


def test_with_no_tools_it_is_a_plain_chat():
    fields = constrained_fields("Be brief.", [QUESTION], [])

    assert "response_format" not in fields
    assert [message["content"] for message in fields["messages"]] == ["Be brief.", "How many?"]
