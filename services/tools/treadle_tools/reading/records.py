"""Loads JSON or JSON Lines into the table `cells`: a row for each object, and a column for each path to a value."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from treadle_tools.engine import Database, literal
from treadle_tools.reading.cells import Cells
from treadle_tools.reading.findings import Empty, Notes, Unreadable, counted, listed, quoted
from treadle_tools.reading.layout import MOST_COLUMNS
from treadle_tools.reading.names import column_names
from treadle_tools.reading.text import chunks

Keys = tuple[str, ...]

_LARGEST_RECORD_BYTES = 16 * 2**20
_LARGEST_WRAPPER_BYTES = 50 * 2**20
_DEEPEST = 5
_AS_RECORDS = 'Save it as a list of objects, one for each row (in pandas, orient="records").'
_TOO_LARGE = "one of its objects is too large to hold. Save the rows as a bare list, or as JSON Lines."


def lists_in(file: Path, encoding: str | None) -> list[str | None]:
    """Pointers to the lists of objects, if the file is one object that wraps some. None stands for the whole file."""
    head = next(chunks(file, encoding, Notes())).lstrip()
    is_rows = head.startswith("[") or re.match(r"\{.*\}\s*\n\s*\{", head)
    if is_rows or file.stat().st_size > _LARGEST_WRAPPER_BYTES:
        return [None]
    try:
        document = json.loads("".join(chunks(file, encoding, Notes())))
    except (ValueError, RecursionError):
        return [None]  # Several objects in a row, or a fault that loading it will explain.
    lists = {keys: value for keys, value in _leaves(document) if isinstance(value, list)}
    return [_pointer(keys) for keys, items in lists.items() if any(isinstance(i, dict) for i in items)] or [None]


def load_records(
    database: Database, file: Path, pointer: str | None, encoding: str | None, notes: Notes, *, named_as_lines: bool
) -> Cells:
    text = chunks(file, encoding, notes)
    _load(database, _unwrapped(text, pointer, notes) if pointer else text, file.with_name("body.json"))
    _keep_objects(database, notes)
    kinds = _kinds(database)
    if not kinds:
        raise Empty("it has no objects with anything in them. Check that the export finished.")
    pointers = ", ".join(literal(_pointer(keys)) for keys in kinds)
    columns = {f"c{place}": keys for place, keys in enumerate(kinds, 1)}
    cells = ", ".join(f"nullif(trim(found[{column[1:]}]), '') AS {column}" for column in columns)
    spaced = "len(list_filter(found, lambda cell: cell <> trim(cell))) AS spaced"
    found = f"SELECT json ->> [{pointers}] AS found FROM records"
    database.execute(f"CREATE TABLE cells AS SELECT {cells}, {spaced} FROM ({found})")
    [(rows, trimmed)] = database.execute("SELECT count(*), sum(spaced) FROM cells").fetchall()
    if trimmed:
        notes.add(f"Spaces around values were removed ({counted(trimmed, 'cell')}).")
    database.execute("DROP TABLE records")

    names = dict(zip(columns, column_names(["_".join(keys) for keys in kinds], notes), strict=True))
    for column, keys in columns.items():
        if len(keys) > 1:
            notes.add("nested objects were spread over columns, named by their path.", column=names[column])
        if "nested" in kinds[keys]:
            notes.caution("lists and objects were kept as JSON text, which `json_each` opens.", column=names[column])
    if rows == 1 and len(kinds) > 1 and not (pointer or named_as_lines):
        notes.caution(f"The file holds one object, and was read as one row. If it is a table: {_AS_RECORDS}")
    return Cells(names, exact={column: "." for column, keys in columns.items() if "DOUBLE" in kinds[keys]})


def _load(database: Database, text: Iterator[str], body: Path) -> None:
    with body.open("w", encoding="utf-8") as written:
        written.write(head := next(text, ""))
        written.writelines(text)
    format_ = "array" if head.lstrip().startswith("[") else "unstructured"
    try:
        database.execute(
            f"""CREATE TABLE records AS FROM read_json_objects(
                {literal(body)}, format = '{format_}', maximum_object_size = {_LARGEST_RECORD_BYTES},
                compression = 'uncompressed', hive_partitioning = false
            )"""
        )
    except duckdb.InvalidInputException as error:
        if "maximum_object_size" in str(error):
            raise Unreadable(_TOO_LARGE) from None
        # DuckDB numbers the value after the one at fault.
        found = re.search(r"record/value (\d+)", str(error))
        where = f" near value {max(1, int(found[1]) - 1):,}" if found else ""
        raise Unreadable(
            f"it is not valid JSON or JSON Lines{where}. "
            "Remove any comments, code fences and trailing commas, and check that it is not cut short."
        ) from None
    except duckdb.OutOfMemoryException:
        raise Unreadable(_TOO_LARGE) from None
    finally:
        body.unlink()


def _unwrapped(text: Iterator[str], pointer: str, notes: Notes) -> Iterator[str]:
    """The list as JSON Lines. DuckDB would need over ten times the object's size to take it out."""
    members = {_pointer(keys): value for keys, value in _leaves(json.loads("".join(text)))}
    items = members.pop(pointer)
    if members:
        notes.add(f"What lies outside the list is not in this table: {listed([other[1:] for other in members])}.")
    yield "\n"  # Or a first item that is itself a list would pass for the whole.
    yield from (f"{json.dumps(item)}\n" for item in items)


def _keep_objects(database: Database, notes: Notes) -> None:
    [(nulls, first_null, other)] = database.execute(
        """SELECT count_if(empty), min(rowid) FILTER (empty), arg_min(left(json, 100), rowid) FILTER (NOT empty)
        FROM (SELECT rowid, json, coalesce(json = 'null', true) AS empty FROM records)
        WHERE empty OR NOT starts_with(json, '{')"""
    ).fetchall()
    if other:
        raise Unreadable(f"it is JSON that lists values such as {quoted(other)}, which name no columns. {_AS_RECORDS}")
    if nulls:
        notes.add(f"Skipped {counted(nulls, 'null')} among the objects. The first is item {first_null + 1:,}.")
        database.execute("DELETE FROM records WHERE coalesce(json = 'null', true)")


def _kinds(database: Database) -> dict[Keys, set[str]]:
    """What each path leads to, over every record, in the order in which the paths first occur."""
    kinds: dict[Keys, set[str]] = {}
    database.execute("SELECT json_structure(json) FROM records GROUP BY 1 ORDER BY min(rowid)")
    while shapes := database.fetchmany(1000):
        for (shape,) in shapes:
            for keys, kind in _leaves(_parsed(shape)):
                kinds.setdefault(keys, set()).add(kind if isinstance(kind, str) else "nested")
            if len(kinds) > MOST_COLUMNS:
                raise Unreadable(f"its objects have more than {MOST_COLUMNS:,} different keys. {_AS_RECORDS}")
    parents = {keys[:length] for keys in kinds for length in range(len(keys))}
    # An object that is null in some records needs no column beside those of its keys.
    return {keys: found for keys, found in kinds.items() if keys and (keys not in parents or found != {"NULL"})}


def _parsed(shape: str) -> Any:
    try:
        return json.loads(shape)
    except RecursionError:
        raise Unreadable("its values are nested hundreds deep. Export it with less nesting.") from None


def _leaves(value: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    if isinstance(value, dict) and value and len(keys) < _DEEPEST:
        for key, inner in value.items():
            yield from _leaves(inner, (*keys, key))
    else:
        yield keys, value


def _pointer(keys: Keys) -> str:
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)
