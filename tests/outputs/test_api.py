"""The four tools, and the ways to fetch what they make, through every service."""

import hashlib
import io
import json
from pathlib import Path

import duckdb
import jsonschema
import pytest
from openpyxl import load_workbook

from tests.client.command import Command
from tests.outputs.test_figures import marks
from tests.support.api import of_type
from tests.support.platform import running_platform
from tests.support.waiting import eventually
from treadle import Client
from treadle.cli.saving import destination, saving
from treadle.terminal.activity import describe_card
from treadle.terminal.errors import CommandError
from treadle.testing import Call, Reply
from treadle_contracts.cards import CARDS

TRIPS = b"day,town,lat,lon,fare\n2024-01-01,=Oslo,59.9,10.7,-5\n2024-02-01,Bergen,60.4,5.3,7\n2024-02-02,Bergen,0,0,1\n"


@pytest.fixture(scope="module")
async def owner(platform):
    api = await platform.member()
    api.dataset = (await api.upload("trips.csv", TRIPS))["id"]
    api.file = (await api.call("export", data="trips", filename='../"Årets"\r\ntrips.csv'))["data"]["file_id"]
    return api


async def content(api, file_id):
    response = await api.request("GET", f"/v1/files/{file_id}/content")
    assert response.status_code == 200
    return response


async def test_a_turns_cards_fit_their_schemas_and_say_how_to_download(api, model):
    conversation = await api.conversation()
    await api.upload("trips.csv", TRIPS, conversation_id=conversation)
    calls = [
        Call("plan", {"goal": "Look", "steps": [{"id": "1", "description": "Draw", "success_criteria": "Drawn"}]}),
        Call("profile_data", {"data": "trips"}),
        Call("chart", {"data": "trips", "x": "town", "y": "fare", "aggregate": "sum"}),
        Call("map", {"data": "trips", "latitude": "lat", "longitude": "lon", "color": "town"}),
        Call("export", {"sheets": {"All": "trips", "Total": "SELECT sum(fare) AS fare FROM trips"}}),
    ]
    model.script = [Reply(calls=calls), Reply(text="Done."), Reply(text=json.dumps({"findings": []}))]
    await api.send(conversation, "Show me")
    async with api.stream(conversation) as stream:
        await stream.until("done")
    cards = {card["type"]: card["data"] for card in of_type(stream.frames, "card")}
    results = {each["name"]: each["result"] for each in of_type(stream.frames, "tool_result")}
    schemas = {card["type"]: card["json_schema"] for card in await api.all("/v1/cards", limit=5)}

    assert set(cards) == {"dataset", "plan", "data_profile", "chart", "map_display", "file_download", "review"}
    for card_type, data in cards.items():
        jsonschema.validate(data, schemas[card_type])
    assert len(schemas) == len(CARDS)
    assert [row["max"] for row in results["profile_data"]["rows"]] == ["2024-02-02", "Bergen", "60.4", "10.7", "7"]
    assert [warning["code"] for warning in results["map"]["warnings"]] == ["geo_incoherence"]
    assert len(marks((await content(api, cards["map_display"]["svg"]["file_id"])).text)) == 2
    svg = await content(api, cards["chart"]["svg"]["file_id"])
    assert marks(svg.text) == ["town: =Oslo; Sum of fare: \u22125", "town: Bergen; Sum of fare: 8"]
    assert "sandbox" in svg.headers["content-security-policy"]
    book = load_workbook(io.BytesIO((await content(api, cards["file_download"]["file_id"])).content))
    assert (book.sheetnames, book["Total"]["A2"].value) == (["All", "Total"], 3)
    assert f"treadle download {cards['chart']['png']['file_id']}" in describe_card("chart", cards["chart"]).text


def test_every_card_type_is_documented():
    page = (Path(__file__).parents[2] / "docs" / "streams.md").read_text()
    assert [card.card_type for card in CARDS if f"`{card.card_type}`" not in page] == []


async def test_mistakes_are_hints(owner):
    hint = await owner.call("chart", data="trips", x="towns")
    assert (hint["kind"], hint["alternatives"][0]["label"]) == ("hint", "town")
    assert "no rows" in (await owner.call("chart", data="FROM trips WHERE false", x="town"))["message"]
    assert "only xlsx" in (await owner.call("export", sheets={"a": "trips"}, format="csv"))["message"]


async def test_a_parquet_export_is_the_data_itself(owner, tmp_path):
    made = await owner.call("export", data="SELECT town, fare FROM trips LIMIT 1", filename="first.parquet")
    (saved := tmp_path / made["data"]["filename"]).write_bytes((await content(owner, made["data"]["file_id"])).content)
    assert duckdb.read_parquet(str(saved)).fetchall() == [("=Oslo", -5)]


async def test_a_file_is_listed_and_served_as_data(owner):
    file, response = await owner.get(f"/v1/files/{owner.file}"), await content(owner, owner.file)
    assert file in await owner.all("/v1/files")
    assert (file["lineage"]["sources"], file["sha256"]) == (
        [owner.dataset],
        hashlib.sha256(response.content).hexdigest(),
    )
    assert response.headers["x-content-type-options"] == "nosniff"
    disposition = "attachment; filename=\"Arets_trips.csv\"; filename*=UTF-8''%C3%85rets_trips.csv"
    assert response.headers["content-disposition"] == disposition


async def test_rows_come_in_pages_of_one_version(owner):
    path = f"/v1/datasets/{owner.dataset}/rows"
    assert [row["fare"] for row in await owner.all(path, limit=2)] == [-5, 7, 1]
    last = await owner.get(path, cursor=2)
    assert (last["items"][0]["day"], last["total_rows"], last["next_cursor"]) == ("2024-02-02", 3, None)
    assert (await owner.get(path, cursor="1.00000000", expect=409))["code"] == "dataset_changed"
    await owner.get(path, cursor="-1", expect=422)


async def test_a_link_opens_one_file_with_no_key_until_it_expires(owner):
    async with Client(owner.url, owner.key) as client:
        lasting, brief = await client.files.link(owner.file), await client.files.link(owner.file, seconds=1)
    assert (await owner.http.get(lasting.url)).content == (await content(owner, owner.file)).content
    other = (await owner.call("export", data="SELECT 1 AS n"))["data"]["file_id"]
    for url in (lasting.url.replace(owner.file, other), lasting.url.replace("sig=", "sig=A"), lasting.url[:-4]):
        assert (await owner.http.get(url)).json()["code"] == "bad_link"
    assert (await owner.http.get(lasting.url.replace("/content", "/link"))).status_code == 401

    async def expired():
        return b"link_expired" in (await owner.http.get(brief.url)).content

    await eventually(expired)


async def test_dates_ignore_the_hosts_zone_and_links_outlast_their_gateway(servers, tmp_path, model, monkeypatch):
    monkeypatch.setenv("TZ", "America/Los_Angeles")
    async with running_platform(servers, tmp_path, model) as platform:
        api = await platform.member()
        spec = {"mark": "bar", "encoding": {"x": {"field": "day", "timeUnit": "yearmonthdate"}}}
        made = await api.call("chart", data="SELECT DATE '2024-01-01' AS day", spec=spec)
        link = await api.get(f"/v1/files/{made['data']['svg_file_id']}/link")
        platform.kill("gateway")
        [gateway] = await platform.start("gateway")
        [label] = marks((await platform.http.get(gateway.url + link["url"])).text)
        assert "Jan 01, 2024" in label


async def test_the_command_saves_files_and_rows(owner, tmp_path):
    async with Command(tmp_path, TREADLE_URL=owner.url, TREADLE_API_KEY=owner.key) as treadle:
        await treadle("download", owner.file)
        await treadle("download", owner.dataset)
        await treadle("download", owner.dataset, "-o", "rows.jsonl")
    exported = (await content(owner, owner.file)).text
    assert (tmp_path / "Årets_trips.csv").read_text() == (tmp_path / "trips.csv").read_text() == exported
    assert json.loads((tmp_path / "rows.jsonl").read_text().splitlines()[0])["town"] == "=Oslo"


@pytest.mark.parametrize(
    ("stored", "saved"),
    [("../../a.csv", "a.csv"), ("C:\\b\\a.csv", "a.csv"), (".profile", "profile"), ("..", "download")],
)
def test_a_stored_name_stays_in_its_folder(stored, saved, tmp_path):
    assert destination(stored, tmp_path) == tmp_path / saved


def test_a_download_replaces_nothing_unasked_and_leaves_nothing_when_cut(tmp_path):
    (path := tmp_path / "mine.csv").write_text("mine")
    with pytest.raises(CommandError, match="--force"), saving(path, overwrite=False):
        pass
    with pytest.raises(ConnectionError), saving(path, overwrite=True):
        raise ConnectionError
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
    with saving(path, overwrite=True) as file:
        file.write(b"new")
    assert path.read_text() == "new"
