"""The part of reading that runs in a worker: from an uploaded file to a Parquet file."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import duckdb

from treadle_contracts.datasets import Column, TableUnreadable, Upload
from treadle_contracts.values import storable
from treadle_tools.engine import Database, connect, literal
from treadle_tools.measure import measure
from treadle_tools.reading.cells import load_cells
from treadle_tools.reading.columns import typed_columns
from treadle_tools.reading.findings import Notes, Unreadable, quoted
from treadle_tools.reading.formats import HEAD_BYTES, format_of
from treadle_tools.reading.names import reserved_words, table_name
from treadle_tools.reading.survey import survey

MEMORY_MB = 512
_ROW_GROUP_BYTES = 24 * 2**20
TOO_LARGE = "its rows are too wide to convert in the memory allowed. Upload fewer columns, or shorter cells."


@dataclass(frozen=True, kw_only=True)
class Converted:
    name: str
    rows: int
    columns: tuple[Column, ...]
    notes: tuple[str, ...]
    cautions: tuple[str, ...]
    parquet: Path


def convert(file: Path, upload: Upload) -> Converted | TableUnreadable:
    """`file` is alone in a folder, which takes the result and whatever does not fit in memory."""
    parquet, notes = file.with_name("table.parquet"), Notes()
    try:
        with file.open("rb") as opened:
            read = {"delimited": _from_delimited, "parquet": _from_parquet}[format_of(opened.read(HEAD_BYTES))]
        with connect(memory_mb=MEMORY_MB, spill=file.with_name("spill")) as database:
            read(database, file, parquet, upload, notes)
            rows, columns = measure(database, parquet)
            name = table_name(upload.filename, upload.options.name, reserved_words(database))
    except Unreadable as reason:
        return unreadable(upload, str(reason))
    except duckdb.OutOfMemoryException:
        return unreadable(upload, TOO_LARGE)
    return Converted(
        name=name,
        rows=rows,
        columns=columns,
        notes=notes.told(),
        cautions=notes.told(only_cautions=True),
        parquet=parquet,
    )


def unreadable(upload: Upload, reason: str) -> TableUnreadable:
    return TableUnreadable(message=storable(f"{quoted(upload.filename)} cannot be read: {reason}"))


def _from_delimited(database: Database, file: Path, parquet: Path, upload: Upload, notes: Notes) -> None:
    database.execute(files("treadle_tools.reading").joinpath("spellings.sql").read_text(encoding="utf-8"))
    separator, names = load_cells(database, file, upload, notes)
    chosen = tuple(filter(None, (upload.options.decimal, upload.options.date_order)))
    surveys = [survey(database, column, name, chosen) for column, name in names.items()]
    _write(database, f"SELECT {', '.join(typed_columns(surveys, separator, notes))} FROM cells", parquet)
    database.execute("DROP TABLE cells")


def _from_parquet(database: Database, file: Path, parquet: Path, upload: Upload, notes: Notes) -> None:
    # Writing it anew proves that every page can be read, before any query depends on that.
    try:
        _write(database, f"FROM read_parquet({literal(file)}, hive_partitioning = false)", parquet)
    except duckdb.OutOfMemoryException:
        raise
    except duckdb.Error:
        raise Unreadable("it starts as Parquet does, but is damaged or cut short. Export it again.") from None


def _write(database: Database, select: str, parquet: Path) -> None:
    # A row group is held whole while it is written or read, so wide rows get smaller groups.
    row_bytes = "avg(list_sum([16 + coalesce(strlen(cell), 0) FOR cell IN [UNPACK(COLUMNS(*)::VARCHAR)]]))"
    [(width,)] = database.execute(f"SELECT coalesce({row_bytes}, 1) FROM (FROM ({select}) LIMIT 500)").fetchall()
    rows = min(max(2048, int(_ROW_GROUP_BYTES / width)), 122_880)
    copy = f"COPY ({select}) TO {literal(parquet)} (FORMAT parquet, ROW_GROUP_SIZE {rows})"
    try:
        database.execute(copy)
    except duckdb.OutOfMemoryException:
        # To keep the rows in order, threads hold what they have read until their turn. One thread need not.
        database.execute("SET threads = 1")
        database.execute(copy)
