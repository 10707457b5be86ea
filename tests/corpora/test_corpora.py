"""Corpora through the API, on real servers and the real embedding model."""

import asyncio
import json
import uuid

import pytest

from tests.client.command import Command
from tests.corpora.samples import PICTURE, pdf
from tests.history.traces import places_holding
from tests.modelling.reader import answer, texts
from tests.support.waiting import eventually
from treadle.testing import Gate, Refusal, Reply

HANDBOOK = pdf("Expenses are repaid within a month.", "Staff get 25 days of paid leave each year.")
API_GUIDE = b"# Stations\nThe endpoint stations lists weather stations. Rainfall is given in tenths of a millimetre."


async def corpus_of(api, name="Handbook"):
    return f"/v1/corpora/{(await api.post('/v1/corpora', {'name': name}, expect=(201, 202)))['id']}"


async def add(api, corpus, filename, content, **fields):
    response = await api.request("POST", f"{corpus}/documents", files={"file": (filename, content)}, data=fields)
    assert response.status_code == 202, response.text

    async def settled():
        document = await api.get(f"{corpus}/documents/{response.json()['id']}", expect=(200, 503))
        return document["status"] in ("ready", "failed") and document

    return await eventually(settled, seconds=90)


async def change(api, method, path, body=None):
    """The status, once it is no longer 202."""
    headers = {"Idempotency-Key": uuid.uuid4().hex}
    while (status := (await api.request(method, path, json=body, headers=headers)).status_code) == 202:
        pass
    return status


@pytest.fixture(scope="module")
async def owner(platform):
    api = await platform.member()
    api.corpus = await corpus_of(api)
    api.scan = await add(api, api.corpus, "scan.pdf", pdf(PICTURE))
    api.handbook = await add(api, api.corpus, "handbook.pdf", HANDBOOK)
    api.menu = await add(api, api.corpus, "menu.txt", "The café serves soup.".encode("cp1252"), encoding="cp1252")
    return api


async def test_documents_are_found_by_meaning_and_a_scan_fails_by_itself(owner):
    assert (owner.scan["status"], owner.scan["error"]["cause"]) == ("failed", "scanned")
    assert [owner.handbook[field] for field in ("status", "pages", "passages")] == ["ready", 2, 2]
    [best] = (await owner.post(f"{owner.corpus}/search", {"query": "holiday allowance", "limit": 1}))["items"]
    assert (best["document_id"], best["page"], "25 days" in best["text"]) == (owner.handbook["id"], 2, True)
    assert (await owner.post(f"{owner.corpus}/search", {"query": "lunch"}))["items"][0]["text"].startswith("The café")
    assert await owner.all(f"{owner.corpus}/documents", limit=2) == [owner.menu, owner.handbook, owner.scan]
    assert [(each["name"], each["documents"]) for each in await owner.all("/v1/corpora")] == [("Handbook", 3)]


async def test_bad_requests_are_refused(owner):
    await owner.post("/v1/corpora", {"name": "  "}, expect=422)
    await owner.post(f"{owner.corpus}/search", {"query": "leave", "limit": 0}, expect=422)
    assert (await owner.post(f"{owner.corpus}/search", {"query": "leave\x00 ' & | :*"}))["items"]
    for path in ("/v1/corpora/%00", f"{owner.corpus}/documents/%00", f"{owner.corpus}/documents/document_{'0' * 24}"):
        await owner.get(path, expect=404)
    misspelt = await owner.request("POST", f"{owner.corpus}/documents", files={"file": b"a"}, data={"encodng": "x"})
    assert misspelt.status_code == 422


async def test_the_tool_gives_an_answer_with_its_excerpts_and_the_excerpts_without_one(owner, model):
    model.script = [Reply("25 days [1].")]
    result = await owner.call("search_documents", query="How much holiday do I get?", corpus="handbook")
    assert (result["text"], result["rows"][0]["citation"]) == ("25 days [1].", "handbook.pdf, page 2")
    assert ["scan.pdf" in warning["message"] for warning in result["warnings"]] == [True]
    [request] = model.requests
    assert result["rows"][0]["text"] in request["messages"][-1]["content"]

    model.script = lambda _: Refusal(400, "No.")
    unanswered = await owner.call("search_documents", query="How much holiday do I get?")
    assert (unanswered["rows"], unanswered["warnings"][-1]["code"]) == (result["rows"], "partial")

    hint = await owner.call("search_documents", query="Leave?", corpus="handbok")
    assert (hint["kind"], hint["alternatives"][0]["label"]) == ("hint", "Handbook")


async def test_an_answer_is_not_shown_beside_excerpts_that_changed_under_it(api, model):
    corpus = await corpus_of(api)
    await add(api, corpus, "new.txt", b"Leave is 30 days.")
    old = await add(api, corpus, "old.txt", b"Leave is 25 days.")
    model.script = [Reply("25 or 30.", hold=(gate := Gate())), Reply("30 days [1].")]
    call = asyncio.create_task(api.call("search_documents", query="How much leave?"))
    await eventually(gate.reached.is_set)
    assert await change(api, "DELETE", f"{corpus}/documents/{old['id']}") == 204
    gate.open()
    result = await call
    assert (result["text"], [row["citation"] for row in result["rows"]]) == ("30 days [1].", ["new.txt"])


async def test_classify_reads_a_document_by_its_id(platform, owner, model):
    model.script = lambda request: answer(request, lambda _: {"label": "policy"})
    labels = ["policy", "invoice"]
    result = await owner.call("classify", files=[owner.handbook["id"]], labels=labels)
    assert result["rows"] == [{"document": "handbook.pdf", "label": "policy"}]
    assert ["Expenses" in text and "25 days" in text for text in texts(model.requests)] == [True]
    assert (await owner.get(f"/v1/datasets/{result['datasets'][0]['id']}"))["lineage"]["sources"] == [
        owner.handbook["id"]
    ]
    assert "OCR" in (await owner.call("classify", files=[owner.scan["id"]], labels=labels))["message"]
    colleague = await platform.member(owner.tenant)
    assert (await colleague.call("classify", files=[owner.handbook["id"]], labels=labels))["kind"] == "hint"


async def test_a_corpus_is_private_until_it_is_shared_and_then_only_read(platform, owner, model):
    colleague, stranger = await platform.member(owner.tenant), await platform.member()
    search, model.script = (f"{owner.corpus}/search", {"query": "leave"}), lambda _: Reply("25 days.")

    async def catalogued():
        return len(await colleague.all("/v1/catalog", type="document")) == 3 * shared

    for shared in (False, True, False):
        assert await change(owner, "PATCH", owner.corpus, {"shared": shared}) == 204
        await colleague.post(*search, expect=200 if shared else 404)
        await stranger.post(*search, expect=404)
        assert len(await colleague.all("/v1/corpora")) == shared
        assert bool((await colleague.call("search_documents", query="leave"))["rows"]) == shared
        await eventually(catalogued)
        for path in (owner.corpus, f"{owner.corpus}/documents/{owner.menu['id']}"):
            assert await change(colleague, "DELETE", path) == 404


async def test_erasing_leaves_nothing_but_blobs_for_the_collector(platform, api):
    alone, with_corpus = uuid.uuid4().hex, uuid.uuid4().hex
    corpus = await corpus_of(api, with_corpus)
    first, second = [await add(api, corpus, f"{word}.txt", word.encode()) for word in (alone, with_corpus)]
    assert await change(api, "DELETE", f"{await corpus_of(api)}/documents/{first['id']}") == 404
    assert await change(api, "DELETE", f"{corpus}/documents/{first['id']}") == 204
    assert [each["document_id"] for each in (await api.post(f"{corpus}/search", {"query": alone}))["items"]] == [
        second["id"]
    ]
    assert await change(api, "DELETE", corpus) == 204
    for path in (corpus, f"/v1/threads/{first['id']}/events", f"/v1/threads/{second['id']}/events"):
        await api.get(path, expect=404)

    assert await api.all("/v1/catalog") == []

    async def gone():
        return await places_holding(platform, alone) | await places_holding(platform, with_corpus) <= {"blobs"}

    await eventually(gone)


async def test_a_source_s_documentation_reaches_the_turns_that_it_bears_on(platform, model):
    admin = await platform.member(role="admin")
    corpus = await corpus_of(admin, "Weather API")
    source = {"name": "weather", "base_url": "http://127.0.0.1", "probe": {"every_seconds": 0}}
    source |= {"endpoints": {"stations": {"path": "/"}}, "documentation": corpus.rpartition("/")[2]}
    assert "shared corpus" in (await admin.post("/v1/sources", source, expect=422))["detail"]
    await change(admin, "PATCH", corpus, {"shared": True})
    await admin.post("/v1/sources", source)
    await add(admin, corpus, "guide.md", API_GUIDE)
    member, model.script = await platform.member(admin.tenant), lambda _: Reply("Well.")

    async def told(text="How much rain did each station measure?"):
        await member.turn(await member.conversation(agent="recalling"), text)
        return "weather (guide.md, Stations)" in json.dumps(model.requests[-1]["messages"])

    await eventually(told)
    assert not await told("Write a birthday poem for my aunt.")
    await change(admin, "PATCH", corpus, {"shared": False})
    assert not await told()


async def test_the_command_adds_what_it_can_and_searches(platform, api, tmp_path):
    corpus = (await corpus_of(api)).rpartition("/")[2]
    (tmp_path / "scan.pdf").write_bytes(pdf(PICTURE))
    (tmp_path / "handbook.pdf").write_bytes(HANDBOOK)
    async with Command(tmp_path, TREADLE_URL=platform.url, TREADLE_API_KEY=api.key) as treadle:
        added = await treadle("corpora", "add", corpus, "scan.pdf", "handbook.pdf")
        assert (added.status, "OCR" in added.out, "ready" in added.out) == (1, True, True)
        assert (await treadle("corpora", "search", corpus, "holidays")).out.startswith("handbook.pdf, page 2\n")
