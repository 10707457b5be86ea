import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.models.asking import QUERY, QUESTION
from treadle.testing.strictness import objection
from treadle_contracts.models import (
    AssistantMessage,
    ModelChoice,
    ModelRequest,
    RequestedCall,
    ToolMessage,
    UserMessage,
)
from treadle_turns.models.draft import Draft
from treadle_turns.models.wire import request_body

texts = st.sampled_from(["", " \n", "words"])
ids = st.sampled_from(["", "a", "b", "call_1"])
calls = st.builds(
    RequestedCall,
    id=ids,
    name=st.sampled_from(["query", "", "multi_tool_use.parallel", "é" * 99]),
    arguments=st.sampled_from(["{}", '{"sql": "a"}', "", '{"sql', "[]", '{"a": NaN}', "[" * 5000]),
)
messages = st.one_of(
    st.builds(UserMessage, text=texts),
    st.builds(AssistantMessage, text=texts, calls=st.lists(calls, max_size=3)),
    st.builds(ToolMessage, call_id=ids, text=texts),
)


def body_of(*history, tools=(), tool_calling="native") -> dict:
    model = ModelChoice(name="openai/org/name", tool_calling=tool_calling)
    return request_body(ModelRequest(model=model, system="", messages=history, tools=tools))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(messages, max_size=8), st.sampled_from(["native", "constrained"]), st.sampled_from([(), (QUERY,)]))
def test_a_strict_provider_accepts_any_history(history, tool_calling, tools):
    assert objection(body_of(QUESTION, *history, tools=tools, tool_calling=tool_calling)) is None


def test_a_plain_request_has_nothing_that_it_does_not_need():
    assert body_of(QUESTION) == {
        "model": "org/name",
        "stream": True,
        "stream_options": {"include_usage": True},
        "messages": [{"role": "user", "content": "How many?"}],
    }


def test_results_follow_the_order_of_their_calls_and_broken_arguments_go_back_empty():
    asked = AssistantMessage(
        calls=[
            RequestedCall(id="a", name="query", arguments='{"sql":  "x"}'),
            RequestedCall(id="b", name="query", arguments='{"sql'),
        ]
    )
    body = body_of(QUESTION, asked, ToolMessage(call_id="b", text="B"), ToolMessage(call_id="a", text="A"))

    _, sent, *results = body["messages"]
    assert [call["function"]["arguments"] for call in sent["tool_calls"]] == ['{"sql":  "x"}', "{}"]
    assert [(result["tool_call_id"], result["content"]) for result in results] == [("a", "A"), ("b", "B")]


def test_a_request_that_was_stored_and_read_back_gives_the_same_bytes():
    call = RequestedCall(id="a", name="query", arguments="{}", provider_fields={"z": 1, "a": [2]})
    history = (QUESTION, AssistantMessage(calls=[call]), ToolMessage(call_id="a", text="1"))
    request = ModelRequest(model=ModelChoice(name="openai/x"), system="Hi", messages=history, tools=(QUERY,))

    read_back = ModelRequest.model_validate_json(request.model_dump_json())
    assert json.dumps(request_body(read_back)) == json.dumps(request_body(request))


@given(st.lists(st.tuples(st.lists(messages, max_size=3), st.integers(0, 9), st.sampled_from("aab")), max_size=5))
def test_a_draft_changes_no_request(steps):
    draft, history = Draft(), ()
    for added, kept, name in steps:
        history = (*history[:kept], *added)
        request = ModelRequest(model=ModelChoice(name=f"openai/{name}"), system="", messages=history)
        assert request_body(request, draft) == request_body(request)


def body_for(*history, output_schema=None, **model) -> dict:
    choice = ModelChoice(**{"name": "openai/x"} | model)
    return request_body(ModelRequest(model=choice, system="", messages=history, output_schema=output_schema))


def test_a_schema_and_a_limit_go_in_the_form_that_the_model_takes():
    schema = {"type": "object"}
    assert "response_format" not in body_for(QUESTION, output_schema=schema)
    enforced = body_for(QUESTION, output_schema=schema, capabilities=["structured_output"])
    assert enforced["response_format"]["json_schema"]["schema"] == schema
    assert body_for(QUESTION, max_output_tokens=9)["max_tokens"] == 9
    assert body_for(QUESTION, max_output_tokens=9, tool_calling="constrained")["max_tokens"] == 9
    assert body_for(QUESTION, max_output_tokens=9, name="openai/gpt-5")["max_completion_tokens"] == 9


def test_provider_fields_go_back_only_to_the_model_that_wrote_them():
    call = RequestedCall(id="a", name="query", arguments="{}", provider_fields={"extra_content": "signed"})
    said = AssistantMessage(calls=[call], provider_fields={"thinking_blocks": ["signed"]}, model="openai/x")
    assert json.dumps(body_for(QUESTION, said)).count("signed") == 2
    assert "signed" not in json.dumps(body_for(QUESTION, said, name="openai/y"))
