"""Loads delimited text into the table `cells`: the data rows alone, every cell still text, and empty cells NULL."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import duckdb

from treadle_tools.engine import Database
from treadle_tools.reading.body import MISCOUNT, Body
from treadle_tools.reading.findings import Notes, Unreadable, counted, quoted_row
from treadle_tools.reading.margins import drop_margins
from treadle_tools.reading.names import column_names


@dataclass(frozen=True)
class Cells:
    names: Mapping[str, str]
    """What each column of `cells` is to be called."""
    separator: str = ","
    exact: Mapping[str, str] = field(default_factory=dict)
    """The decimal mark of each column that the file stored as numbers. It says nothing of how text is spelt."""


def load_cells(database: Database, body: Body, notes: Notes) -> dict[str, str]:
    """Returns the name that each column is to have."""
    columns = body.columns
    _load(database, body)
    database.execute(f"DELETE FROM cells WHERE coalesce({', '.join(columns)}) IS NULL")
    note_blank_rows(database, body, notes)
    drop_margins(database, body, notes)
    [(rows, spaced, short)] = database.execute("SELECT count(*), sum(spaced), count_if(short) FROM cells").fetchall()
    if not rows:
        raise Unreadable(
            f"it has no rows below {quoted_row(body.layout.header)}. A table needs a header and data. "
            "If that is not the header, set the option `header_row`."
        )
    if spaced:
        notes.add(f"Spaces around values were removed ({counted(spaced, 'cell')}).")
    if short:
        [example] = database.execute(f"SELECT {', '.join(columns)} FROM cells WHERE short LIMIT 1").fetchall()
        notes.add(
            f"{counted(short, 'row')} had fewer cells than the header, and the last columns were left empty there. "
            f"The first is {quoted_row(example)}."
        )
    return name_columns(database, body.layout.header, notes)


def name_columns(database: Database, header: Sequence[str], notes: Notes) -> dict[str, str]:
    [filled] = database.execute("SELECT count(COLUMNS('^c[0-9]')) FROM cells").fetchall()
    kept = {f"c{place}": name for place, name in enumerate(header) if name or filled[place]}
    if len(kept) < len(header):
        notes.add(f"Skipped {counted(len(header) - len(kept), 'column')} with no name and no values.")
    return dict(zip(kept, column_names(list(kept.values()), notes), strict=True))


def note_blank_rows(database: Database, body: Body, notes: Notes) -> None:
    """DuckDB skips empty lines without a word, so blank rows are counted by what `cells` lacks."""
    [(rows,)] = database.execute("SELECT count(*) FROM cells").fetchall()
    if rows and rows < body.lines:
        text = "concat(UNPACK(COLUMNS('^c[0-9]')))"
        [(used,)] = database.execute(f"SELECT sum(len(string_split({text}, chr(10)))) FROM cells").fetchall()
        if used < body.lines:
            notes.add(f"Skipped {counted(body.lines - used, 'blank row')} ({body.where(lambda row: not any(row))}).")


def _load(database: Database, body: Body, *, padded: bool = False) -> None:
    columns = body.columns
    spaced = ", ".join(f"text.{column} <> trim(text.{column})" for column in columns)
    statement = f"""
        CREATE TABLE cells AS SELECT
            {", ".join(f"nullif(trim({column}), '') AS {column}" for column in columns)},
            if(greatest({spaced}), list_sum([{spaced}]::INTEGER[]), 0)::SMALLINT AS spaced,
            {f"text.{columns[-1]} IS NULL" if padded else "false"} AS short
        FROM {body.scan(padded=padded)} AS text"""
    try:
        database.execute(statement)
    except duckdb.InvalidInputException as error:
        miscount = MISCOUNT.search(str(error))
        if padded or not miscount or int(miscount[2]) > int(miscount[1]):
            raise Unreadable(body.explain(str(error))) from None
        _load(database, body, padded=True)  # Padding is slower, so it waits until a short row is met.
