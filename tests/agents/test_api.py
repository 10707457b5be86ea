"""Agents, skills and tenants from files, through the HTTP API."""

import json

import pytest

from tests.agents.folders import skill, write
from tests.support.api import end_reason, of_type
from tests.support.platform import running_platform
from tests.support.waiting import eventually
from treadle.testing import Call, Refusal, Reply, ScriptedModel

SCHEMA = {"type": "object", "properties": {"total": {"type": "integer"}}, "required": ["total"]}
LOOK_FIRST = {
    "name": "look-first",
    "trigger": "echo",
    "check": "tool_called_before",
    "tool": "look",
    "failure_mode": "blind",
    "severity": "violation",
}
FILES = {
    "agents/skilled.yaml": {
        "description": "Has skills.",
        "prompt": "Help.",
        "tools": ["echo", "look"],
        "skills": ["s"],
    },
    "agents/s/tone/SKILL.md": skill("Be brief.", **{"always-on": True}),
    "agents/s/sums/SKILL.md": skill("Add with care.", model="openai/big", **{"allowed-tools": "look"}),
    "agents/s/sums/notes/carry.md": "Carry the one.",
    "agents/s/sums/long.txt": "a" * 32_000 + "The end.",
    "agents/s/sums/logo.png": b"\x89PNG\0",
    "agents/typed.yaml": {"prompt": "Count.", "output_schema": SCHEMA, "limits": {"answer_attempts": 2}},
    "agents/checked.yaml": {"base": "typed", "validator": "is_even"},
    "agents/unchecked.yaml": {"prompt": "Count.", "validator": "is_evn"},
    "agents/careful.yaml": {
        "prompt": "Mind.",
        "policies": [LOOK_FIRST],
        "approvals": {"charge": "ask", "plan": "deny"},
    },
    "agents/boss.yaml": {"prompt": "Lead.", "tools": [], "delegates": ["skilled"], "approvals": {"echo": "deny"}},
    "agents/dear.yaml": {"prompt": "Think.", "model": "openai/big"},
    "acme/private.yaml": {"base": "skilled", "prompt": "Acme's own."},
    "secrets/KEY": "platform-key",
    "secrets/acme/KEY": "acme-key\n",
}


@pytest.fixture(scope="module")
def own_model():
    with ScriptedModel(lambda _: Reply("From the tenant's server.")) as model:
        yield model


@pytest.fixture(scope="module")
async def platform(servers, shared_model, own_model, tmp_path_factory):
    folder, own = tmp_path_factory.mktemp("agents"), {"openai/scripted": {"url": own_model.url, "secret": "KEY"}}
    settings = {
        "agents_dir": "agents",
        "secrets_dir": "secrets",
        "model_secret": "KEY",
        "models": {
            "openai/big": {"url": shared_model.url, "capabilities": ["structured_output"]},
            "openai/flaky": {"url": shared_model.url, "fallbacks": ["openai/big"]},
        },
        "tenants": {
            "acme": {"models": own, "allowed_models": ["openai/scripted"], "agents_dir": "acme"},
            "keyless": {"models": own},
            "strict": {"approvals": {"echo": "deny"}},
        },
    }
    write(folder, FILES | {"treadle.yaml": settings})
    services = ("gateway", "turns", "tools", "fabric", "probe")
    async with running_platform(servers, folder, shared_model, services, config=folder / "treadle.yaml") as running:
        await running.offers("echo", "is_even", "load_skill")
        for tenant in settings["tenants"]:
            await running.api().post("/v1/tenants", {"id": tenant})
        yield running


def calls(tool, /, **arguments):
    return Reply(calls=[Call(tool, arguments)])


def told(request):
    return request["messages"][-1]["content"]


def offered(request):
    return [tool["function"]["name"] for tool in request.get("tools", ())]


async def test_agents_are_listed_and_shown_as_a_turn_gets_them(api, model):
    listed = {agent["name"]: agent for agent in await api.all("/v1/agents")}
    assert list(listed) == ["boss", "careful", "checked", "dear", "default", "skilled", "typed", "unchecked"]
    assert listed["skilled"] == {
        "name": "skilled",
        "description": "Has skills.",
        "model": "openai/scripted",
        "tools": ["echo", "load_skill", "look", "read_skill_file"],
        "skills": ["sums", "tone"],
        "problem": None,
    }
    assert "load_skill" not in listed["default"]["tools"]
    assert "The closest are: is_even" in listed["unchecked"]["problem"]
    assert "closest are: skilled" in (await api.get("/v1/agents/skiled", expect=404))["detail"]

    model.script, view = [Reply("Hello.")], await api.get("/v1/agents/skilled")
    await api.turn(await api.conversation(agent="skilled"), "Go")
    assert (view["instructions"], view["tools"]) == (
        model.requests[0]["messages"][0]["content"],
        offered(model.requests[0]),
    )


async def test_an_unknown_agent_or_model_is_refused_with_the_closest_names(api):
    problem = await api.post("/v1/conversations", {"agent": "typd"}, expect=422)
    assert (problem["code"], "closest are: typed" in problem["detail"]) == ("unknown_agent", True)
    messages = f"/v1/conversations/{await api.conversation()}/messages"
    problem = await api.post(messages, {"text": "Go", "model": "openai/bigg"}, expect=422)
    assert (problem["code"], "closest are: openai/big" in problem["detail"]) == ("unknown_model", True)


async def test_a_skill_is_loaded_on_demand_and_has_its_model_and_tools_for_the_rest_of_the_turn(api, model):
    model.script = [
        calls("load_skill", name="sums"),
        calls("read_skill_file", name="sums", path="./notes/carry.md"),
        calls("echo", text="one"),
        Reply("Done."),
        calls("echo", text="two"),
        Reply("Done again."),
    ]
    conversation = await api.conversation(agent="skilled")
    assert [end_reason(await api.turn(conversation, text)) for text in ("Add", "Echo")] == ["completed"] * 2

    first, loaded, read, refused, _, echoed = model.requests
    system = first["messages"][0]["content"]
    assert ["Be brief." in system, "- sums: What it is for." in system, "Add with care" in system] == [
        True,
        True,
        False,
    ]
    assert told(loaded) == "Add with care.\n\nIts files, for read_skill_file: logo.png, long.txt, notes/carry.md"
    assert (told(read), "allows only: look" in told(refused), "two" in told(echoed)) == ("Carry the one.", True, True)
    assert [request["model"] for request in model.requests] == ["scripted", "big", "big", "big", "scripted", "scripted"]
    assert {request["messages"][0]["content"] for request in model.requests} == {system}
    assert len(await api.events(conversation, "config_changed")) == 1


async def test_the_skill_tools_hint_and_page(api):
    conversation = await api.conversation(agent="skilled")

    async def read(path, **arguments):
        return await api.call("read_skill_file", conversation, name="sums", path=path, **arguments)

    assert (await api.call("load_skill", conversation, name="sum"))["alternatives"][0]["label"] == "sums"
    assert (await read("carry.md"))["alternatives"][0]["label"] == "notes/carry.md"
    assert "not text" in (await read("logo.png"))["message"]
    assert (await read("long.txt"))["text"].endswith("with offset 32000.)")
    assert (await read("long.txt", offset=32_000))["text"] == "The end."
    assert {
        (await read(**wanted))["kind"]
        for wanted in ({"path": "../tone/SKILL.md"}, {"path": "long.txt", "offset": 10**6})
    } == {"hint"}


async def test_a_fallback_takes_over(api, model):
    model.script = [Refusal(401, "No."), Reply("Here.")]
    assert end_reason(await api.turn(await api.conversation(model="openai/flaky"), "Go")) == "completed"
    assert [request["model"] for request in model.requests] == ["flaky", "big"]


async def test_an_answer_is_repaired_to_fit_the_schema_within_its_attempts(api, model):
    model.script = [Reply('{"total": "four"}'), Reply('{"total": 4}'), Reply("Four."), Reply("Four!")]
    conversation = await api.conversation(agent="typed")
    assert (await api.turn(conversation, "Go"))[-1]["data"]["output"] == {"total": 4}
    assert json.dumps(SCHEMA) in model.requests[0]["messages"][0]["content"]
    assert "$.total" in told(model.requests[1])
    assert of_type(await api.turn(conversation, "Again"), "error")[0]["code"] == "invalid_answer"


async def test_only_a_model_with_the_capability_is_sent_the_schema_to_enforce(api, model):
    model.script, conversation = [Reply('{"total": 4}')] * 2, await api.conversation(agent="typed")
    for name in ("openai/scripted", "openai/big"):
        assert (await api.turn(conversation, "Go", model=name))[-1]["data"]["output"] == {"total": 4}
    assert ["response_format" in request for request in model.requests] == [False, True]


async def test_a_validator_sends_an_answer_back(api, model):
    model.script = [Reply('{"total": 3}'), Reply('{"total": 4}')]
    assert (await api.turn(await api.conversation(agent="checked"), "Go"))[-1]["data"]["output"] == {"total": 4}
    assert "3 is odd" in told(model.requests[1])


async def test_an_agents_policies_and_approvals_hold(api, model):
    model.script = [
        calls("echo", text="early"),
        calls("look", label="careful"),
        calls("echo", text="late"),
        calls("plan"),
        calls("charge", label="careful"),
        Reply("Done."),
    ]
    conversation = await api.conversation(agent="careful", approvals={"*": "allow"})
    turn = await api.send(conversation, "Go")
    [asked] = await eventually(lambda: api.events(conversation, "approval_requested"))
    await api.post(f"/v1/conversations/{conversation}/approvals/{asked['call_id']}", {"approved": True})

    assert (asked["name"], end_reason(await api.finished(conversation, turn))) == ("charge", "completed")
    results = [event["result"] for event in await api.events(conversation, "tool_call_finished")]
    assert [result.get("err_kind", result["kind"]) for result in results] == ["hint", "ok", "ok", "denied", "ok"]
    assert "plan" not in offered(model.requests[0])


async def test_a_delegate_is_its_own_agent_under_its_parents_rules(api, model):
    model.script = [
        calls("delegate", task="Add", agent="skilled"),
        calls("load_skill", name="tone"),
        Reply("4"),
        Reply("4."),
    ]
    assert end_reason(await api.turn(await api.conversation(agent="boss"), "Go")) == "completed"
    boss, child, loaded, _ = model.requests
    assert "- skilled: Has skills." in boss["messages"][0]["content"]
    assert (offered(child), told(loaded)) == (["load_skill", "look", "read_skill_file"], "Be brief.")


async def test_a_tenants_approvals_hold_for_a_direct_call_and_for_nobody_else(platform, api):
    assert (await (await platform.member("strict")).call("echo", text="x"))["err_kind"] == "denied"
    assert (await api.call("echo", text="x"))["kind"] == "ok"


async def test_each_tenant_calls_with_its_own_url_and_key(platform, api, model, own_model):
    model.script = [Reply("From the platform's server.")]
    acme, keyless = await platform.member("acme"), await platform.member("keyless")
    conversation = await acme.conversation()
    await api.turn(await api.conversation(), "Go")
    await acme.turn(conversation, "Go")
    write(platform.directory, {"secrets/acme/KEY": "rotated-key"})
    await acme.turn(conversation, "Again")
    [error] = of_type(await keyless.turn(await keyless.conversation(), "Go"), "error")

    assert [headers["Authorization"] for headers in model.headers] == ["Bearer platform-key"]
    assert [headers["Authorization"] for headers in own_model.headers] == ["Bearer acme-key", "Bearer rotated-key"]
    assert (error["code"], "secrets_dir/keyless/KEY" in error["message"]) == ("unauthorized", True)
    shown = repr([await acme.events(conversation), await acme.get("/v1/agents/default")])
    assert [secret for secret in ("acme-key", "rotated-key", own_model.url) if secret in shown] == []


async def test_a_tenant_has_its_own_agents_and_only_its_allowed_models(platform, api):
    acme = await platform.member("acme")
    assert (await acme.get("/v1/agents/private"))["bases"] == ["skilled"]
    assert (await acme.call("load_skill", await acme.conversation(agent="private"), name="tone"))["text"] == "Be brief."
    assert "private" not in (await api.post("/v1/conversations", {"agent": "privat"}, expect=422))["detail"]
    for choice in ({"model": "openai/big"}, {"agent": "dear"}):
        assert (await acme.post("/v1/conversations", choice, expect=403))["code"] == "model_not_allowed"
    await acme.post("/v1/conversations", {"agent": "dear", "model": "openai/scripted"}, expect=201)


async def test_the_turn_engine_names_a_mistake_and_does_not_start(platform, tmp_path):
    write(tmp_path, {"a.yaml": "promt: x"})
    replica = platform.launch("turns", agents_dir=tmp_path)
    assert await replica.exited() == 1
    assert "a.yaml: promt: no such setting; did you mean prompt?" in replica.log.read_text()
    assert "Traceback" not in replica.log.read_text()
