"""Bad input gets a problem that names the cause, and changes nothing."""

import pytest

from tests.support.api import end_reason, of_type
from tests.support.platform import running_platform
from treadle.testing import Gate, Reply

JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    ("content", "headers", "status", "says"),
    [
        (b'{"text": ', JSON, 400, "not valid JSON"),
        (b'{"text": "\xff"}', JSON, 400, "UTF-8"),
        (b"[" * 100_000, JSON, 400, "nests"),
        (b'{"text": "x"}', {"Content-Type": "application/x-www-form-urlencoded"}, 415, "application/json"),
        (b"{}", JSON, 422, "text: Field required"),
        (b'{"text": " "}', JSON, 422, "blank"),
        (b'{"text": "x", "txet\\ud800": 1}', JSON, 422, ""),
        (b'{"text": "x", "txet": 1}', JSON, 422, "txet"),
        (b'{"text": "' + b"x" * 5 * 2**20 + b'"}', JSON, 413, "max_body_bytes"),
    ],
    ids=lambda value: str(value)[:20],
)
async def test_a_bad_message(api, content, headers, status, says):
    conversation = await api.conversation()
    response = await api.request("POST", f"/v1/conversations/{conversation}/messages", content=content, headers=headers)
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert says in response.json()["detail"]
    assert len(await api.events(conversation)) == 1


async def test_a_body_of_unstated_length_meets_the_limit_too(api):
    async def endless():
        for _ in range(6):
            yield b" " * 2**20

    assert (await api.request("POST", "/v1/conversations", content=endless(), headers=JSON)).status_code == 413


@pytest.mark.parametrize(
    "id", ["conversation_" + "0" * 24, "*", "%3E", "a.b", "a%20b", "a%0D%0APUB", "%00", "x" * 5000]
)
async def test_an_id_that_is_unknown_or_would_bend_a_subject(api, id):
    await api.conversation()
    for path in (f"/v1/threads/{id}/events", f"/v1/conversations/{id}/stream", f"/v1/datasets/{id}"):
        assert (await api.get(path, expect=404))["code"] == "not_found"
    await api.post(f"/v1/conversations/{id}/messages", {"text": "x"}, expect=404)
    await api.post(f"/v1/tools/{id}", expect=404)


@pytest.mark.parametrize("id", ["a.b", "*", ">", "a b", "Acme", "_system", "", "acme\n"])
async def test_a_tenant_id_that_would_bend_a_subject(platform, id):
    await platform.api().post("/v1/tenants", {"id": id}, expect=422)


async def test_other_mistakes(api):
    conversation = await api.conversation()
    path = f"/v1/conversations/{conversation}"
    await api.get("/v1/nowhere", expect=404)
    await api.get(f"{path}/cancel", expect=405)
    await api.get(f"{path}/messages", cursor="x", expect=422)
    await api.post(f"{path}/cancel", {"turn_id": "turn_" + "0" * 24}, expect=404)
    for cursor in ("nonsense", "99.0"):
        assert (await api.request("GET", f"{path}/stream", headers={"Last-Event-ID": cursor})).status_code == 422
    deep = {}
    for _ in range(100):
        deep = {"a": deep}
    assert "nest" in (await api.post("/v1/tools/echo", {"arguments": deep}, expect=422))["detail"]


async def test_an_idempotency_key_serves_one_request(api, model):
    model.script, conversation = [Reply("Once.")], await api.conversation()
    turns = {await api.send(conversation, "Go", key="k") for _ in range(3)}
    reused = await api.post(f"/v1/conversations/{conversation}/messages", {"text": "Other"}, key="k", expect=422)
    await api.finished(conversation, *turns)
    assert reused["code"] == "idempotency_key_reused"
    assert await api.messages(conversation) == [("user", "Go"), ("assistant", "Once.")]

    first, again = [await api.upload("t.csv", b"n\n1\n", key="k", conversation_id=conversation) for _ in "12"]
    assert (first["id"], len(await api.all("/v1/datasets"))) == (again["id"], 1)


async def test_too_many_waiting_messages_are_refused(api, model):
    gate, conversation = Gate(), await api.conversation()
    model.script = [Reply("Slow.", hold=gate)]
    running, *waiting = [await api.send(conversation, "Go") for _ in range(101)]
    await api.post(f"/v1/conversations/{conversation}/messages", {"text": "One more"}, expect=429)
    for turn in (*waiting, running):
        await api.post(f"/v1/conversations/{conversation}/cancel", {"turn_id": turn})
    assert [refusal["problem"]["code"] for refusal in await api.events(conversation, "command_refused")] == [
        "too_many_waiting"
    ]


@pytest.mark.parametrize(
    ("options", "status", "says"),
    [
        ({"json": {}}, 400, "no form"),
        ({"files": {"data": ("t.csv", b"n\n1\n")}}, 400, "no file"),
        ({"files": [("file", ("a.csv", b"n\n1\n")), ("file", ("b.csv", b"n\n2\n"))]}, 400, "repeats"),
        ({"content": b"--b\r\n", "headers": {"Content-Type": "multipart/form-data; boundary=b"}}, 400, "cut short"),
        ({"files": {"file": ("t.csv", b"n\n1\n")}, "data": {"decimal": ";"}}, 422, "decimal"),
        ({"files": {"file": ("t.png", b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR")}}, 422, ""),
    ],
)
async def test_a_bad_upload(api, options, status, says):
    response = await api.request("POST", "/v1/datasets", **options)
    assert (response.status_code, says in response.json()["detail"]) == (status, True), response.text


async def test_a_second_file_of_one_name_hides_nothing(platform, api):
    conversation = await api.conversation()
    names = [(await api.upload("t.csv", b"n\n%d\n" % n, conversation_id=conversation))["name"] for n in (1, 2, 1)]
    assert names == ["t", "t_2", "t"]
    await platform.settled()
    assert [dataset["name"] for dataset in await api.all("/v1/datasets")] == names
    assert (await api.call("query", conversation, sql="SELECT t.n + t_2.n AS n FROM t, t_2"))["rows"] == [{"n": 3}]


async def test_an_oversized_upload_and_a_model_that_is_down(servers, tmp_path, model):
    settings = {"max_upload_bytes": 1000, "model_url": "http://127.0.0.1:1/v1", "model_retries": 1}
    async with running_platform(servers, tmp_path, model, ("gateway", "turns"), **settings) as platform:
        api = platform.api()
        assert "max_upload_bytes" in (await api.upload("t.csv", b"1\n" * 1000, expect=413))["detail"]
        conversation = await api.conversation()
        frames = await api.turn(conversation, "Anyone?")
        assert (of_type(frames, "error")[0]["code"], end_reason(frames)) == ("unreachable", "error")
        assert await api.messages(conversation) == [("user", "Anyone?")]
