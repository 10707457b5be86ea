"""`analyze_data`. A call starts pandas, so each test asks one for several things."""

import pytest

from treadle.testing import Call, Reply

SALES = b"region,day,units,id\nnorth,2024-01-02,1,9007199254740993\nnorth,2024-01-03,2,\nsouth,2024-01-03,4,7\n"


@pytest.fixture
async def sales(session):
    return await session.api.upload("sales.csv", SALES, conversation_id=session.id)


async def rows(session, table):
    return (await session.api.call("query", session.id, sql=f"FROM {table}"))["rows"]


async def test_a_result_is_a_dataset_made_from_the_tables_that_were_read(session, sales):
    await session.api.upload("unread.csv", b"a\n1\n", conversation_id=session.id)
    rates = await session.api.upload("rates.csv", b"region,rate\nnorth,10\nsouth,100\n")
    result = await session.python("""
def priced():
    return sales.merge(tables["rates"])
if False:
    unread
print(sales.day.dt.year.max(), sales.id.max())
priced().to_csv("outputs/priced.csv")
totals = priced().eval("worth = units * rate").groupby("region").worth.sum()
""")
    assert result["text"] == "2024 9007199254740993\n"
    assert result["rows"] == [{"region": "north", "worth": 30}, {"region": "south", "worth": 400}]
    assert [card["type"] for card in result["cards"]] == ["code_run", "file_download"]
    assert await rows(session, "totals") == result["rows"]
    entry = await session.api.get(f"/v1/datasets/{result['datasets'][0]['id']}")
    assert (entry["entry_type"], entry["lineage"]["sources"]) == ("derived", [sales["id"], rates["id"]])
    assert await session.printed("wc -l < outputs/priced.csv") == "4\n"


async def test_every_shape_of_frame_becomes_a_plain_table(session, sales):
    result = await session.python("""
save(sales.groupby(["region", "day"]).agg({"units": ["min", "max"]}).head(1), "levels")
save(sales[sales.units > 2].set_index("region", drop=False)[["region"]], "repeated")
save(pd.Series([7, 7]).value_counts(), "counts")
save(pd.DataFrame({
    "mixed": [1, "a", None], 0: pd.cut([1, 1, 1], [0, 5]), "wait": pd.to_timedelta([90] * 3, "s"),
    "month": pd.period_range("2024-01", periods=3, freq="M"), "list": [[1], [], None], "none": None, "empty": [{}] * 3,
}).head(2).iloc[::-1], "odd")
pd.DataFrame({"n": range(5000)})
""")
    assert (len(result["rows"]), result["findings"]["total_rows"], result["datasets"][-1]["rows"]) == (20, 5000, 5000)
    assert {warning["code"] for warning in result["warnings"]} == {"truncated", "data_quality"}
    assert await rows(session, "levels") == [{"region": "north", "day": "2024-01-02", "units_min": 1, "units_max": 1}]
    assert await rows(session, "repeated") == [{"region": "south", "region_2": "south"}]
    assert await rows(session, "counts") == [{"index": 7, "count": 2}]
    assert (await rows(session, "odd"))[1] == {
        "mixed": "1",
        "0": "(0, 5]",
        "wait_seconds": 90,
        "month": "2024-01",
        "list": [1],
        "none": None,
        "empty": "{}",
    }


@pytest.mark.parametrize(
    ("mistake", "said", "meant"),
    [
        ("sales.groupby('region')['unit'].sum()", "KeyError", ["units"]),
        ("sales.regoin", "AttributeError", ["region"]),
        ("sale.head()", "NameError", ["sales"]),
        ("tables['sale']", 'There is no table "sale"', ["sales"]),
        ("1 +", "SyntaxError", []),
    ],
)
async def test_an_exception_is_a_hint_and_changes_nothing(session, sales, mistake, said, meant):
    hint = await session.python(f"open('left', 'w').close()\n{mistake}")
    assert hint["message"].startswith(said)
    assert f"At line 2: {mistake}" in hint["message"]
    assert [option["label"] for option in hint["alternatives"][:1]] == meant
    assert await session.printed("ls") == "outputs\n"


async def test_what_the_code_leaves_in_place_of_a_result_is_not_trusted(session, tmp_path):
    (private := tmp_path / "private.json").write_text('{"value": "the host\'s"}')
    linked = await session.python(f"import os; os.symlink('{private}', '/run/results/report.json'); os._exit(0)")
    assert linked["message"].startswith("Python ended with status 0 before it had a result")
    damaged = await session.python("save(pd.Series([1]), 'one'); open('/run/results/0.parquet', 'w').write('PAR1')")
    assert damaged["message"].startswith('The table "one" could not be read back')
    assert await session.api.all("/v1/datasets") == []


async def test_a_model_reads_the_value_and_cannot_reach_another_users_table(platform, session, sales, model):
    neighbour = await platform.member(session.api.tenant)
    await neighbour.upload("theirs.csv", b"a\n1\n")
    model.script = [Reply(calls=[Call("analyze_data", {"code": "sales.units.sum(), 'theirs' in tables"})]), Reply("7")]
    await session.api.turn(session.id, "How many?")
    assert '{"value": "(7, False)"}' in model.requests[-1]["messages"][-1]["content"]
