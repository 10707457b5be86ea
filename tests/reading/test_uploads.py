"""An upload of several tables, through every service."""

from tests.reading.test_workbooks import PEOPLE, workbook


async def test_each_sheet_is_a_dataset_of_its_own_in_the_conversation(api):
    conversation = await api.conversation()
    await api.upload("firm_staff.csv", b"n\n1\n", conversation_id=conversation)
    await api.upload("firm_rates.csv", b"n\n1\n", conversation_id=conversation)
    # One stray cell makes a sheet of 17 billion, which costs its worker's life.
    content = workbook(
        lambda book: book["Vast"].cell(1_048_576, 16_384, "x"),
        Staff=PEOPLE, Vast=[["a"], [1]], Rates=[["rate"], [2]], Sites=[["site"], ["Oslo"]],
    )  # fmt: skip
    first = await api.upload("firm.xlsx", content, conversation_id=conversation)
    tables = [(each["name"], each["rows"]) for each in (first, *first["others"])]
    assert tables == [("firm_staff_2", 3), ("firm_rates_2", 1), ("firm_sites", 1)]
    assert first["notes"][0].startswith("Skipped the sheet 'Vast'")

    result = await api.call("query", conversation, sql="SELECT sum(paid * rate) AS due FROM firm_staff_2, firm_rates_2")
    assert result["rows"] == [{"due": 2445}]
    ids = [other["id"] for other in first["others"]]
    assert [other["id"] for other in (await api.get(f"/v1/datasets/{first['id']}"))["others"]] == ids
    assert {each["id"] for each in (await api.get("/v1/datasets"))["items"]} >= {first["id"], *ids}


async def test_options_arrive_from_the_form(api):
    picked = await api.upload("b.xlsx", workbook(A=PEOPLE, B=[["x"], ["y"]]), sheet="B", header_row="0")
    assert (picked["name"], picked["rows"], picked["others"]) == ("b_b", 2, [])
    await api.upload("t.csv", b"a\n1\n", separator='"', expect=422)
