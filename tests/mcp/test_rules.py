"""Names, schemas, results and settings, with no server."""

import re
import subprocess
import sys

import pytest
from mcp import types

from tests.test_docs import ROOT, blocks
from treadle_contracts.tools import Toolset, ToolSpec
from treadle_runtime.json_schemas import misfit
from treadle_runtime.mcp_settings import McpSettings
from treadle_runtime.secrets import Scrubber
from treadle_runtime.settings import SettingsError, load_settings
from treadle_tools.mcp.content import MAX_RESULT_BYTES, read_result
from treadle_tools.mcp.listing import listing_of, local_names

SPEC = ToolSpec.of("mcp_c_t", "", {}, service="tools", idempotent=False)


def listed(*tools, **settings):
    return listing_of(tools, Toolset(service="tools", source="mcp", name="c"), McpSettings(command="x", **settings))


def read(*content, **fields):
    return read_result(types.CallToolResult.model_validate({"content": content, **fields}), SPEC, Scrubber(["s3cret"]))


def test_names_are_distinct_and_fit_every_provider():
    remote = ["a.b", "a/b", "a_b", "get-it", "only.one", "天气", "时间", "", "y" * 99 + "1", "y" * 99 + "2"]
    names = local_names("c", remote)
    assert len(set(names.values())) == len(remote)
    assert all(re.fullmatch(r"mcp_c_[A-Za-z0-9_-]{0,58}", name) for name in names.values())
    assert [names[each] for each in ("a_b", "get-it", "only.one")] == ["mcp_c_a_b", "mcp_c_get-it", "mcp_c_only_one"]
    assert local_names("c", reversed(remote)) == names


@pytest.mark.parametrize(
    ("schema", "reason"),
    [
        ({"properties": {"a": {"$ref": "other.json"}}}, "no other is fetched"),
        ({"properties": {"a": {"type": "text"}}}, "no JSON Schema"),
        ({"$ref": "#"}, "back to itself"),
        ({"$schema": 7}, "$schema"),
        ({"type": "array"}, "an object"),
        ({"description": "x" * 200_000}, "too large"),
    ],
)
def test_a_faulty_schema_costs_only_its_own_tool(schema, reason):
    listing = listed(types.Tool(name="bad", input_schema=schema), types.Tool(name="good", input_schema={}))
    assert (list(listing.specs), reason in listing.skipped["bad"]) == (["good"], True)


def test_older_dialects_and_foreign_patterns_are_taken():
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "properties": {"at": {"items": [{"$ref": "#/definitions/n"}]}, "word": {"pattern": r"^\p{L}+$"}},
        "definitions": {"n": {"type": "number"}},
    }
    parameters = listed(types.Tool(name="t", input_schema=schema)).specs["t"].parameters
    assert "at[0]: 'x' is not of type 'number'" in misfit("t", parameters, {"at": ["x"]}).message
    assert misfit("t", parameters, {"at": [1], "word": "é"}) is None
    assert misfit("t", parameters | {"additionalProperties": True}, {"other": 1}) is None


@pytest.mark.parametrize(("setting", "expected"), [((), False), ("as_annotated", True), (["t*"], True)])
def test_annotations_count_only_where_they_are_trusted(setting, expected):
    tool = types.Tool(name="t", input_schema={}, annotations=types.ToolAnnotations(read_only_hint=True))
    assert listed(tool, idempotent=setting).specs["t"].idempotent == expected


def test_resources_become_text_and_files_and_only_repeats_are_dropped():
    output = read(
        {"type": "text", "text": '{"b": 2, "a": "s3cret"}'},
        {"type": "text", "text": "Figures are provisional."},
        {"type": "resource", "resource": {"uri": "memo://1", "text": "A s3cret memo"}},
        {"type": "resource_link", "uri": "memo://2", "name": "next"},
        {"type": "resource", "resource": {"uri": "memo://3", "blob": "czNjcmV0IQ==", "mimeType": "a\r\nb"}},
        structuredContent={"a": "s3cret", "b": 2},
    )
    assert output.text == "Figures are provisional.\nResource memo://1:\nA [secret] memo\nLink to next: memo://2"
    assert output.value == {"a": "[secret]", "b": 2}
    assert output.attachments == [("mcp_c_t_1.bin", "application/octet-stream", b"[secret]!")]


def test_results_that_cannot_be_used_say_that_the_tool_ran():
    assert read({"type": "text", "text": "x" * MAX_RESULT_BYTES}).err_kind == "limit"
    assert read(*[{"type": "image", "data": "", "mimeType": "image/png"}] * 51).err_kind == "limit"
    assert "ran, but" in read({"type": "image", "data": "?", "mimeType": "image/png"}).message
    assert "part of its work" in read({"type": "text", "text": "No."}, isError=True).message


def test_the_manuals_example_loads_and_its_table_is_complete(tmp_path):
    page = ROOT / "docs" / "mcp.md"
    (tmp_path / "treadle.yaml").write_text(blocks(page, "yaml")[0])
    assert load_settings(tmp_path / "treadle.yaml").tenants["acme"].mcp["tracker"].idempotent == ("search_*",)
    assert [name for name in McpSettings.model_fields if f"`{name}`" not in page.read_text()] == []


@pytest.mark.parametrize(
    "written", ["{}", "{command: a, url: 'http://b'}", "{url: 'http://b', env: {A: b}}", "{url: b}"]
)
def test_a_connection_that_cannot_work_stops_the_start(tmp_path, written):
    (tmp_path / "treadle.yaml").write_text(f"mcp: {{mine: {written}}}")
    with pytest.raises(SettingsError, match=r"mcp\.mine"):
        load_settings(tmp_path / "treadle.yaml")


def test_the_service_does_not_import_the_sdk_unasked():
    subprocess.run([sys.executable, "-c", "import sys, treadle_tools.app; assert 'mcp' not in sys.modules"], check=True)


def test_a_secret_is_scrubbed_as_a_server_may_echo_it():
    assert Scrubber(["a<b/c"])(["a<b/c", "a%3Cb%2Fc", "a&lt;b/c", "YTxiL2M"]) == ["[secret]"] * 4
