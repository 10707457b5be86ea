"""`treadle.testing`, as its users meet it."""

import json

import httpx
import openai
import pytest

from treadle.testing import Call, Gate, Refusal, Reply, ScriptedModel

USER = {"role": "user", "content": "Hi"}
RESULT = {"role": "tool", "tool_call_id": "a", "content": "1"}


def asked(arguments: str = "{}", name: str = "query") -> dict:
    call = {"id": "a", "type": "function", "function": {"name": name, "arguments": arguments}}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


def post(model: ScriptedModel, *messages: dict) -> httpx.Response:
    return httpx.post(f"{model.url}/chat/completions", json={"stream": True, "messages": messages}, trust_env=False)


def test_openais_own_client_reads_its_stream(scripted):
    scripted.script = [Reply("Let me see.", calls=[Call("query", {"sql": "SELECT 1"})], usage=(3, 4))]
    with (
        openai.OpenAI(base_url=scripted.url, api_key="none") as client,
        client.chat.completions.stream(model="any", messages=[USER]) as stream,
    ):
        completion = stream.get_final_completion()

    message = completion.choices[0].message
    assert (message.content, completion.usage.total_tokens) == ("Let me see.", 7)
    assert json.loads(message.tool_calls[0].function.arguments) == {"sql": "SELECT 1"}


@pytest.mark.parametrize(
    ("messages", "reason"),
    [
        ([USER, asked()], "a call with no result"),
        ([USER, asked(), USER, RESULT], "a call with no result"),
        ([USER, RESULT], "a result with no call"),
        ([USER, asked(), RESULT, RESULT], "a result with no call"),
        ([USER, asked(), RESULT, asked(), RESULT], "used before"),
        ([USER, asked("{"), RESULT], "do not parse"),
        ([USER, asked(name="a.b"), RESULT], "invalid name"),
        ([USER, {"role": "assistant", "content": " "}, USER], "is empty"),
        ([{"content": "Hi"}], "malformed"),
        ([], "no messages"),
    ],
)
def test_a_history_that_providers_refuse_is_refused_and_takes_no_reply(scripted, messages, reason):
    scripted.script = [Reply("Fine.")]

    assert post(scripted, *messages).status_code == 400
    assert reason in scripted.rejected[0]
    assert "Fine." in post(scripted, USER, asked(), RESULT).text


def test_a_list_is_taken_in_order_until_it_runs_out(scripted):
    scripted.script = [Refusal(429, "Slow down", retry_after=2), Reply("Fine.")]
    responses = [post(scripted, USER) for _ in range(3)]

    assert [response.status_code for response in responses] == [429, 200, 400]
    assert responses[0].headers["retry-after"] == "2"
    assert scripted.rejected == ["the script ran out: it has no reply number 3"]


def test_a_function_sees_the_request_and_its_mistakes_are_reported(scripted):
    scripted.script = lambda body: Reply(body["messages"][1]["content"].upper())

    assert "HI" in post(scripted, USER, USER).text
    assert post(scripted, USER).status_code == 400
    assert "IndexError" in scripted.rejected[0]


def test_a_gate_outlives_a_client_that_hangs_up(scripted):
    gate = Gate()
    scripted.script = lambda body: Reply("one two", hold=gate)
    body = {"stream": True, "messages": [USER]}
    with httpx.stream("POST", f"{scripted.url}/chat/completions", json=body, trust_env=False) as response:
        assert "one" in next(response.iter_lines())

    assert gate.abandoned.wait(30)
    gate.open()
    assert "two" in post(scripted, USER).text
