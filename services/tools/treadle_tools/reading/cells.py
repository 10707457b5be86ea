"""Loads delimited text into the table `cells`: the data rows alone, every cell still text, and empty cells NULL."""

import re
from itertools import chain
from pathlib import Path

import duckdb

from treadle_contracts.datasets import Upload
from treadle_tools.engine import Database
from treadle_tools.reading.findings import Notes, Unreadable, counted, quoted, quoted_row
from treadle_tools.reading.layout import Layout, find_layout
from treadle_tools.reading.margins import drop_margins
from treadle_tools.reading.names import column_names
from treadle_tools.reading.text import chunks

_LONGEST_ROW_MB = 4
_MISCOUNT = re.compile(r"^Expected Number of Columns: (\d+) Found: (\d+)$", re.MULTILINE)


def load_cells(database: Database, file: Path, upload: Upload, notes: Notes) -> tuple[str, dict[str, str]]:
    """Returns the separator, and the name that each column of `cells` is to have."""
    body = file.with_name("body.csv")
    layout, lines = _write_body(file, body, upload, notes)
    columns = [f"c{place}" for place in range(len(layout.header))]
    _load(database, body, layout, columns)
    body.unlink()

    _drop_blank_rows(database, columns, lines, notes)
    drop_margins(database, columns, layout.header, notes)
    [(rows, spaced, short, *filled)] = database.execute(
        "SELECT count(*), bool_or(spaced), count_if(short), count(COLUMNS('^c[0-9]')) FROM cells"
    ).fetchall()
    if not rows:
        raise Unreadable(f"it has no rows below {quoted_row(layout.header)}. A table needs a header and data.")
    if spaced:
        notes.add("Spaces around values were removed.")
    if short:
        [example] = database.execute(f"SELECT {', '.join(columns)} FROM cells WHERE short LIMIT 1").fetchall()
        notes.add(
            f"{counted(short, 'row')} had fewer cells than the header, and the last columns were left empty there. "
            f"The first is {quoted_row(example)}."
        )
    kept = {column: name for column, name, count in zip(columns, layout.header, filled, strict=True) if name or count}
    if len(kept) < len(columns):
        notes.add(f"Skipped {counted(len(columns) - len(kept), 'column')} with no name and no values.")
    return layout.separator, dict(zip(kept, column_names(list(kept.values()), notes), strict=True))


def _write_body(file: Path, body: Path, upload: Upload, notes: Notes) -> tuple[Layout, int]:
    """Copy what lies below the header, as UTF-8, and count its lines."""
    rest = chunks(file, upload.options.encoding, notes)
    head = next(rest, "")
    layout = find_layout(head, notes, named_as_table=upload.filename.lower().endswith((".csv", ".tsv")))
    lines, ended = 0, True
    with body.open("w", encoding="utf-8", newline="") as written:
        for chunk in filter(None, chain(head.split("\n", layout.lines_above)[layout.lines_above :], rest)):
            written.write(chunk)
            lines, ended = lines + chunk.count("\n"), chunk.endswith("\n")
    return layout, lines + (not ended)


def _load(database: Database, body: Path, layout: Layout, columns: list[str], *, padded: bool = False) -> None:
    # Padding is slower, so it waits until a short row is met. There, no text stands for NULL, which only padding gives.
    padding = ", null_padding = true, parallel = false, nullstr = e'\\r'" if padded else ""
    statement = f"""
        CREATE TABLE cells AS SELECT
            {", ".join(f"nullif(trim({column}), '') AS {column}" for column in columns)},
            greatest({", ".join(f"text.{column} <> trim(text.{column})" for column in columns)}) AS spaced,
            {f"text.{columns[-1]} IS NULL" if padded else "false"} AS short
        FROM read_csv(
            ?, delim = ?, columns = ?, auto_detect = false, header = false, quote = '"', escape = '"',
            hive_partitioning = false, max_line_size = {_LONGEST_ROW_MB * 2**20}, buffer_size = {16 * 2**20} {padding}
        ) AS text"""
    try:
        database.execute(statement, [str(body), layout.separator, dict.fromkeys(columns, "VARCHAR")])
    except duckdb.InvalidInputException as error:
        miscount = _MISCOUNT.search(str(error))
        if padded or not miscount or int(miscount[2]) > int(miscount[1]):
            raise Unreadable(_explain(str(error), layout)) from None
        _load(database, body, layout, columns, padded=True)


def _explain(error: str, layout: Layout) -> str:
    row = "a row"
    if found := re.search(r"Error on Line: (\d+)\nOriginal Line: \n*(.*)", error):
        row = f"row {int(found[1]) + layout.lines_above} ({quoted(found[2])})"
    if _MISCOUNT.search(error):
        return (
            f"{row} has more cells than the {len(layout.header)} of the header. "
            "Put quotes around cells that hold the separator, or name every column in the header."
        )
    if "Maximum line size" in error:
        return f"{row} is longer than {_LONGEST_ROW_MB} MB. Close any quote that is left open, or upload Parquet."
    return f'{row} has a quote that is not closed where its cell ends. Close it, and write a quote inside a cell as "".'


def _drop_blank_rows(database: Database, columns: list[str], lines: int, notes: Notes) -> None:
    cells = ", ".join(columns)
    database.execute(f"DELETE FROM cells WHERE coalesce({cells}) IS NULL")
    [(rows,)] = database.execute("SELECT count(*) FROM cells").fetchall()
    if rows and rows < lines:  # DuckDB skips empty lines without a word, so they are counted by what is missing.
        breaks = f"SELECT sum(len(string_split(concat({cells}), chr(10)))) FROM cells"
        [(used,)] = database.execute(breaks).fetchall()
        if used < lines:
            notes.add(f"Skipped {counted(lines - used, 'blank row')}.")
