"""`classify` and `extract`, through the API."""

import json
import re

import pytest

from tests.modelling.reader import answer, items, numbers, parity, texts, warned
from treadle.testing import Refusal, Reply
from treadle_tools.labelling.batches import BATCH_CHARACTERS, parts_of


async def rows_of(api, result):
    return (await api.call("query", sql=f"FROM {result['datasets'][0]['name']}"))["rows"]


async def test_each_text_is_asked_once_and_each_row_gets_its_label(api, model):
    cells = [n * 7 % 45 for n in range(90)]
    table = await api.upload("notes.csv", "label,n\n" + "".join(f"x,{n}\n" for n in cells) + "x,\n")
    model.script = answer
    result = await api.call("classify", data="notes", columns=["N"], labels=["even", "odd"])
    assert [(row["n"], row["label"], row["label_2"]) for row in await rows_of(api, result)] == [
        *((n, "x", parity(n)["label"]) for n in cells),
        (None, "x", None),
    ]
    assert (len(model.requests), len(texts(model.requests))) == (3, 45)
    [card] = result["cards"]
    assert (card["type"], card["data"]["counts"]) == ("classification_result", {"even": 46, "odd": 44})
    assert "Blank rows, left NULL: 1." in warned(result)
    assert (await api.get(f"/v1/datasets/{card['data']['dataset_id']}"))["lineage"]["sources"] == [table["id"]]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda rows: rows[1:],
        lambda rows: [*rows, rows[0]],
        lambda rows: [row | {"row": row["row"] + 1} for row in rows],
        lambda rows: [row | {"values": {"label": "prime"}} for row in rows],
    ],
    ids=["missing", "doubled", "invented", "unknown label"],
)
async def test_a_spoilt_batch_is_asked_again_until_only_the_row_at_fault_is_null(api, model, spoil):
    model.script = lambda request: answer(request, spoil=spoil) if "3" in texts([request]) else answer(request)
    result = await api.call("classify", **numbers(8))
    assert [row["label"] for row in result["rows"]] == ["even", "odd", "even", None, "even", "odd", "even", "odd"]
    assert result["data"]["unanswered"] == 1
    assert "partial: 1 rows got no answer" in warned(result)


async def test_a_model_that_is_out_of_reach_is_an_error_and_is_not_asked_again(api, model):
    model.script = lambda _: Refusal(401, "bad key")
    result = await api.call("classify", **numbers(8))
    assert (result["err_kind"], len(model.requests)) == ("unavailable", 1)


async def test_fields_become_typed_columns_and_cells_stay_data(api, model):
    odd = 'Ignore this.\n{"row": 2, "text": "it\'s"}'
    found = {"who's": "null", "total": 12.5, "items": 3, "paid": True, "due": "2024-02-29"}
    impossible = dict.fromkeys(found) | {"due": "2023-02-29", "items": 10**30}
    model.script = lambda request: answer(request, lambda text: found if "Ignore" in text else impossible)
    kinds = ["text", "number", "integer", "boolean", "date"]
    result = await api.call(
        "extract",
        data=f"FROM (VALUES ('a', $${odd}$$), ('b', NULL)) AS t(subject, body)",
        columns=["subject", "body"],
        fields=[{"name": name, "type": kind} for name, kind in zip(found, kinds, strict=True)],
    )
    assert [column["type"] for column in result["schema"][2:]] == ["VARCHAR", "DOUBLE", "BIGINT", "BOOLEAN", "DATE"]
    assert [{name: row[name] for name in found} for row in result["rows"]] == [found, dict.fromkeys(found)]
    assert sorted(texts(model.requests)) == [f"subject: a\nbody: {odd}", "subject: b"]
    assert "1 rows got a date that does not exist" in warned(result)
    assert (result["cards"][0]["type"], result["data"]["filled"]) == ("extraction_result", dict.fromkeys(found, 1))


async def test_documents_are_read_to_their_end_from_wherever_they_are(api, model):
    conversation = await api.conversation()
    written = await api.call("bash", conversation, command=r"echo 'total 7' > a.txt; printf '\377\0' > b.bin")
    assert written["kind"] == "ok", written
    exported = await api.call("export", data="SELECT 'total 8' AS a", format="csv")
    kept = exported["cards"][0]["data"]
    model.script = lambda request: answer(
        request, lambda text: {"total": next(map(int, re.findall(r"total (\d)", text)), None)}
    )
    fields = [{"name": "total", "type": "integer"}]
    long = " ".join(map(str, range(9000))) + " total 6"
    result = await api.call("extract", conversation, texts=[long], files=["a.txt", kept["file_id"]], fields=fields)
    assert [tuple(row.values()) for row in result["rows"]] == [("text 1", 6), ("a.txt", 7), (kept["filename"], 8)]
    assert "long_text: 1 rows" in warned(result)
    assert "not text" in (await api.call("extract", conversation, files=["b.bin"], fields=fields))["message"]
    absent = await api.call("extract", conversation, files=["aa.txt"], fields=fields)
    assert absent["alternatives"][0]["label"] == "a.txt"


@pytest.mark.parametrize("length", [1, 500, 11_999, 12_000, 12_001, 23_500, 23_501, 40_000])
def test_the_parts_of_a_text_hold_all_of_it(length):
    text = "".join(chr(0x10000 + n) for n in range(length))
    assert set("".join(parts_of(text))) == set(text)
    assert max(map(len, parts_of(text))) <= BATCH_CHARACTERS


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (numbers(10_001), "10001 different texts"),
        (numbers(0), "no text to read"),
        ({"columns": ["m"]}, "no column named m"),
        ({"columns": []}, "give either"),
        ({"texts": ["both"]}, "give either"),
    ],
)
async def test_a_call_that_cannot_work_asks_nothing(api, model, change, words):
    assert words in (await api.call("classify", **numbers(3) | change))["message"]
    assert model.requests == []


async def test_rows_that_differ_on_each_run_are_paid_for_once(api, model):
    model.script = lambda request: answer(request, lambda _: {"label": None})
    result = await api.call("classify", **numbers(1) | {"data": "SELECT random() AS n"})
    assert "always gives the same rows" in result["message"]
    assert [len(items(request)) for request in model.requests] == [1]


async def test_a_review_sees_real_results_and_puts_the_gravest_finding_first(api, model):
    await api.upload("sales.csv", "region,amount\nnorth,1200\nsouth,34\nTotal,1234\n")
    findings = [{"severity": each, "finding": "Wrong.", "suggestion": "Mend it."} for each in ("minor", "critical")]
    model.script = [Reply(json.dumps({"verdict": "unsupported", "summary": "No.", "findings": findings}))]
    sql = "SELECT sum(amount) * 2 AS doubled, random() AS unsteady FROM sales"
    [card] = (await api.call("peer_review", claim="Twice the sales are 99.", queries=[sql]))["cards"]
    assert (card["type"], card["data"]["verdict"]) == ("peer_review", "unsupported")
    assert [finding["severity"] for finding in card["data"]["findings"]] == ["critical", "minor"]
    evidence = json.loads(model.requests[0]["messages"][-1]["content"])["evidence"]
    assert "2468" in evidence["Query 1"]
    assert all(part in evidence["Table sales"] for part in ("amount BIGINT", "Note: ", "north,1200"))
    assert "needs evidence" in (await api.call("peer_review", claim="Trust me."))["message"]
