"""Listing, renaming and searching conversations, and listing approvals."""

import pytest

from tests.support.waiting import eventually
from treadle.testing import Call, Reply


async def titles(api, **params):
    return [each["title"] for each in await api.all("/v1/conversations", **params)]


async def test_the_list_has_the_callers_chats_by_latest_activity(platform, api, model):
    model.script = [Reply(calls=[Call("delegate", {"task": "Help"})]), Reply("Helped."), Reply("Done."), Reply("Hi.")]
    first, second, _ = await api.conversation(), await api.conversation(), await api.conversation(title="Named")
    await api.turn(second, "  How many\n penguins?")
    await api.turn(first, "word " * 100)
    await api.call("echo", text="no chat")
    fork = (await api.post(f"/v1/conversations/{second}/fork"))["id"]

    long = f"{'word ' * 15}word…"
    assert (
        await titles(api) == await titles(api, limit=1) == ["How many penguins?", long, "How many penguins?", "Named"]
    )
    assert [each["source_id"] for each in await api.all("/v1/conversations")] == [second, None, None, None]
    assert await api.get(f"/v1/conversations/{fork}") == (await api.all("/v1/conversations"))[0]
    assert await titles(await platform.member(api.tenant, "admin")) == []


async def test_a_new_title_is_kept_and_found(api):
    path = f"/v1/conversations/{await api.conversation(title='Old')}"
    assert (await api.request("PATCH", path, json={"title": "Quarterly \x00 reports"})).status_code == 204
    for bad in ({"title": " "}, {"title": "x" * 201}, {}):
        assert (await api.request("PATCH", path, json=bad)).status_code == 422
    assert await titles(api) == await titles(api, q="report") == ["Quarterly \ufffd reports"]
    assert await titles(api, q="old") == []


async def test_search_finds_what_either_side_said(platform, api, model):
    model.script = [Reply("The heaviest are the Gentoo penguins."), Reply("Nothing."), Reply("Gentoo.")]
    birds, other = await api.conversation(title="Birds"), await api.conversation(title="Other")
    await api.turn(birds, "Which weigh most?")
    await api.turn(other, f"{'filler ' * 3000}a needle in <haystack> {'filler ' * 3000}")
    neighbour = await platform.member(api.tenant)
    await neighbour.turn(await neighbour.conversation(), "gentoo")

    [found] = await api.all("/v1/conversations", q="gentoo penguin")
    assert (found["id"], "Gentoo penguins" in found["snippet"]) == (birds, True)
    [found] = await api.all("/v1/conversations", q="needle")
    assert ("needle" in found["snippet"], len(found["snippet"]) < 300) == (True, True)
    assert await titles(api, q="haystack or weigh", limit=1) == ["Other", "Birds"]
    assert await titles(api, q='"penguins gentoo"') == []


@pytest.mark.parametrize("q", ["x " + "-" * 60 + " y", "\x00", "'", "a & | ! (", "the", ":*", "\\", '"'])
async def test_any_search_is_valid(api, q):
    await api.conversation(title="Plain")
    assert await titles(api, q=q) == []


async def test_no_text_stalls_the_projection(api, model):
    model.script = lambda _: Reply("Noted.")
    distinct = " ".join(f"w{n:x}-\U00020000{n}" for n in range(80_000))
    for text in (distinct, "a_" * 150_000, "<a " * 100_000, "nul \x00 \u2028"):
        conversation = await api.conversation(title="Awkward")
        await api.turn(conversation, text)
        assert (await api.messages(conversation))[0] == ("user", text.replace("\x00", "\ufffd"))
    assert await titles(api, q="nul") == ["Awkward"]


async def test_approvals_are_listed_with_where_to_decide_them(platform, api, model):
    model.script = [
        Reply(calls=[Call("delegate", {"task": "Echo"})]),
        Reply(calls=[Call("echo", {"text": "from below"})]),
        Reply("Echoed."),
        Reply("Done."),
    ]
    root = await api.conversation(approvals={"echo": "ask"})
    direct = await api.post("/v1/tools/echo", {"arguments": {"text": "mine"}, "conversation_id": root}, expect=202)
    turn = await api.send(root, "Go")

    async def shown():
        page = await api.get(f"/v1/conversations/{root}/messages")
        return page if page["items"][-1]["status"] == "awaiting_approval" else None

    page = await eventually(shown)
    own, delegated = pending = await api.all("/v1/approvals", limit=1)
    assert (own["conversation_id"], own["call_id"]) == (root, direct["call_id"])
    assert (delegated["arguments"], delegated.pop("root_conversation_id")) == ({"text": "from below"}, root)
    assert page["items"][-1]["tool_calls"][0]["delegates"][0]["conversation_id"] == delegated["conversation_id"]
    assert [each | {"at": None} for each in page["items"][-1]["approvals"]] == [delegated | {"at": None}]
    assert [each["call_id"] for each in page["items"][0]["approvals"]] == [own["call_id"]]
    assert await (await platform.member(api.tenant)).all("/v1/approvals") == []

    for each in pending:
        verdict = {"approved": True, "arguments": {"text": "edited"}}
        await api.post(f"/v1/conversations/{each['conversation_id']}/approvals/{each['call_id']}", verdict)
    await api.finished(root, turn)
    page = await api.get(f"/v1/conversations/{root}/messages")
    assert await api.all("/v1/approvals") == page["items"][-1]["approvals"] == page["items"][0]["approvals"] == []
    assert page["items"][0]["tool_calls"][0]["arguments"] == {"text": "edited"}


async def test_a_fork_can_be_asked_for_a_call_under_an_id_that_it_copied(api):
    async def ask(conversation):
        body = {"arguments": {"text": "again"}, "conversation_id": conversation}
        return (await api.post("/v1/tools/echo", body, key="same", expect=202))["call_id"]

    call = await ask(source := await api.conversation(approvals={"echo": "ask"}))
    fork = (await api.post(f"/v1/conversations/{source}/fork"))["id"]
    assert await ask(fork) == call
    assert [each["conversation_id"] for each in await api.all("/v1/approvals")] == [source, fork]
