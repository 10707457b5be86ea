"""Three spreadsheets as people save them, through a join, a chart and an export, to totals that are known."""

import io
from datetime import date
from xml.etree import ElementTree

import openpyxl

from tests.support.api import end_reason, of_type
from treadle.testing import Call, Reply

ORDERS = [
    ["Orders, first quarter"],
    [],
    ["Order", "Shop", "Product", "Day", "Units"],
    [1, "007", "tea", date(2031, 1, 15), 10],
    [2, "007", "jam", date(2031, 2, 20), 4],
    [],
    [3, "012", "tea", date(2031, 3, 1), 200],
    [4, "030", "jam", date(2031, 3, 31), 6],
    [5, "099", "tea", date(2031, 3, 31), 1],
    [6, "012", "jam", date(2031, 3, 2), "NA"],
    ["Total", None, None, None, 221],
    [],
    ["* Shop 099 has closed."],
]
SHOPS = [["Shop list"], ["Shop", "Region"], ["007", "North"], ["012", "North "], [], ["030", "=South"]]
PRICES = "\ufeffPrice list;\r\n;\r\nProduct;Price\r\ntea;1.250,50\r\njam;3,25\r\n".encode()
REVENUE = """SELECT Region, sum(Units * Price) AS revenue
FROM orders JOIN shops USING (Shop) JOIN prices USING (Product) GROUP BY 1 ORDER BY 2 DESC"""
TOTALS = [("North", 210 * 1250.5 + 4 * 3.25), ("=South", 6 * 3.25)]


def workbook(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for cell in (cell for row in book.active.rows for cell in row if isinstance(cell.value, str)):
        cell.data_type = "s"
    book.save(file)
    return file.getvalue()


async def test_messy_spreadsheets_become_a_chart_and_a_workbook_with_the_right_totals(api, model):
    conversation = await api.conversation()
    uploads = {"Orders.xlsx": workbook(ORDERS), "shops.xlsx": workbook(SHOPS), "prices.csv": PRICES}
    datasets = [await api.upload(name, content, conversation_id=conversation) for name, content in uploads.items()]
    assert [dataset["rows"] for dataset in datasets] == [6, 3, 2]
    assert all(dropped in " ".join(datasets[0]["notes"]) for dropped in ("first quarter", "Total", "has closed", "NA"))

    calls = [
        Call("query", {"sql": REVENUE}),
        Call("chart", {"data": REVENUE, "x": "Region", "y": "revenue"}),
        Call("export", {"data": REVENUE, "filename": "revenue.xlsx"}),
    ]
    model.script = [*(Reply(calls=[call]) for call in calls), Reply("North leads.")]
    frames = await api.turn(conversation, "Chart the revenue by region, and give me a workbook.")
    assert end_reason(frames) == "completed"

    results = [data["result"] for data in of_type(frames, "tool_result")]
    assert [tuple(row.values()) for row in results[0]["rows"]] == TOTALS
    for result in results:
        [lost] = [warning["message"] for warning in result["warnings"] if warning["code"] == "unmatched_keys"]
        assert ("1 of the 6 rows of orders" in lost, "'099'" in lost) == (True, True)

    chart, export = (card["data"] for card in of_type(frames, "card"))
    svg = await api.request("GET", f"/v1/files/{chart['svg']['file_id']}/content")
    bars = [
        mark.get("aria-label") for mark in ElementTree.XML(svg.content).iterfind(".//*[@aria-roledescription='bar']")
    ]
    assert set(bars) == {f"Region: {region}; revenue: {total:g}" for region, total in TOTALS}

    saved = await api.request("GET", f"/v1/files/{export['file_id']}/content")
    sheet = openpyxl.load_workbook(io.BytesIO(saved.content)).active
    assert (list(sheet.values), sheet["A3"].data_type) == ([("Region", "revenue"), *TOTALS], "s")
    lineage = (await api.get(f"/v1/files/{export['file_id']}"))["lineage"]
    assert set(lineage["sources"]) == {dataset["id"] for dataset in datasets}
