"""JSON gives the table that its CSV would."""

import json

import pytest

from tests.reading.test_text import CLEAN

RECORDS = [
    {"name": "Núñez", "born": "1990-03-25", "paid": 1234.5},
    {"paid": -12, "name": "Bo, Jr", "born": "1985-11-02"},
    {"name": "Cy", "born": "2001-07-14"},
]
SAVED = {
    "a list": (json.dumps(RECORDS), ""),
    "lines": ("\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS)), ""),
    "indented objects in a row": ("\n".join(json.dumps(record, indent=2) for record in RECORDS), ""),
    "wrapped": (json.dumps({"count": 3, "result": {"tags": [1], "items": RECORDS}}), "'count', 'result/tags'"),
    "a null": (json.dumps([RECORDS[0], None, *RECORDS[1:]]), "1 null among the objects. The first is item 2"),
}


@pytest.mark.parametrize(("content", "note"), SAVED.values(), ids=SAVED)
def test_each_shape_gives_the_same_table(read, content, note):
    result, csv = read(content, "people.json"), read(CLEAN)
    assert (result.columns, result.types, result.table.name) == (csv.columns, csv.types, "people")
    assert note in result.notes


def test_nested_values_and_odd_keys(read):
    first = {"at": {"zip": "007", "a/b~'": 1}, "tags": ["x"], "id": 10**30 + 1, "ID": 1.234, "": True, "0": 1, "*": 2}
    result = read(json.dumps([first, {"at": None, "late": "1,5"}]))
    assert {name: values[0] for name, values in result.columns.items()} == {
        "at_zip": "007",
        "at_a/b~'": 1,
        "tags": '["x"]',
        "id": 10**30 + 1,
        "ID_2": 1.234,
        "column_6": True,
        "0": 1,
        "*": 2,
        "late": None,
    }


def test_each_list_of_an_object_is_a_table_unless_the_file_is_named_as_lines(attempt, read):
    content = json.dumps({"staff": RECORDS, "sites": [{"site": "Oslo"}]})
    assert list(attempt(content, "firm.json")) == ["firm_staff", "firm_sites"]
    assert read(content, sheet="sites").columns == {"site": ["Oslo"]}
    assert list(read(content, "firm.jsonl").columns) == ["staff", "sites"]


def test_an_object_of_columns_is_pointed_out(read):
    assert 'orient="records"' in read('{"a": {"0": 1, "1": 2}, "b": {"0": 3, "1": 4}}').table.cautions[-1]


def test_another_encoding_is_named_and_then_read(attempt, read):
    content = '[{"a": "é"}]'.encode("utf-16")
    assert "`encoding`" in attempt(content).message
    assert read(content, encoding="utf-16").columns == {"a": ["é"]}
