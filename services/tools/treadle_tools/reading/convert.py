"""The part of reading that runs in a worker: from one part of an upload to a Parquet file."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path

import duckdb

from treadle_contracts.datasets import Column, ReadOptions
from treadle_tools.engine import Database, connect, literal
from treadle_tools.measure import measure
from treadle_tools.reading.body import Body
from treadle_tools.reading.cells import Cells, load_cells
from treadle_tools.reading.columns import typed_columns
from treadle_tools.reading.findings import Notes, Unreadable
from treadle_tools.reading.margins import note_subtotals
from treadle_tools.reading.names import reserved_words, table_name
from treadle_tools.reading.parts import Part
from treadle_tools.reading.records import load_records
from treadle_tools.reading.shortcut import convert_regular
from treadle_tools.reading.survey import survey
from treadle_tools.reading.workbooks import write_sheet
from treadle_tools.reading.writing import write

MEMORY_MB = 512
TOO_LARGE = "it cannot be converted in the memory allowed. Upload fewer columns or shorter cells, or a sheet as CSV."


@dataclass(frozen=True, kw_only=True)
class Converted:
    name: str
    """If it is the upload's only table."""
    name_among_others: str
    rows: int
    columns: tuple[Column, ...]
    notes: tuple[str, ...]
    cautions: tuple[str, ...]
    parquet: Path


def convert(part: Part, options: ReadOptions, parquet: Path) -> Converted | Unreadable:
    """The part's folder takes whatever does not fit in memory."""
    notes = Notes()
    if part.place:
        (notes.caution if part.hidden else notes.add)(f"Read from {part.place}.")
    try:
        with connect(memory_mb=MEMORY_MB, spill=part.file.with_name("spill")) as database:
            (_from_parquet if part.format == "parquet" else _from_text)(database, part, options, parquet, notes)
            rows, columns = measure(database, parquet)
            note_subtotals(database, parquet, columns, notes)
            reserved = reserved_words(database)
    except Unreadable as reason:
        return reason
    except duckdb.OutOfMemoryException:
        return Unreadable(TOO_LARGE)
    words = (options.name, part.stem if part.members or not options.name else None, part.title)
    full_name = table_name(" ".join(filter(None, words)), None, reserved)
    return Converted(
        name=full_name if options.sheet and not options.name else table_name(part.stem, options.name, reserved),
        name_among_others=full_name,
        rows=rows,
        columns=columns,
        notes=notes.told(),
        cautions=notes.told(only_cautions=True),
        parquet=parquet,
    )


def _from_text(database: Database, part: Part, options: ReadOptions, parquet: Path, notes: Notes) -> None:
    database.execute(files("treadle_tools.reading").joinpath("spellings.sql").read_text(encoding="utf-8"))
    if part.format == "json":
        cells = load_records(
            database, part.file, part.sheet, options.encoding, notes, named_as_lines=part.named_as_lines
        )
    else:
        body, exact = _body(part, options, notes)
        if convert_regular(database, body, partial(survey, database, options, exact), parquet, notes):
            return
        cells = Cells(load_cells(database, body, notes), body.layout.separator, exact)
        body.file.unlink()
    surveys = [survey(database, options, cells.exact, column, name) for column, name in cells.names.items()]
    selected = ", ".join(typed.selected for typed in typed_columns(surveys, cells.separator, notes))
    write(database, f"SELECT {selected} FROM cells", parquet, sized_like="cells")
    database.execute("DROP TABLE cells")


def _body(part: Part, options: ReadOptions, notes: Notes) -> tuple[Body, Mapping[str, str]]:
    if part.sheet is None:
        return Body.of(part.file, options, notes, named_as_table=part.named_as_table), {}
    sheet, decimal = part.file.with_name("sheet.csv"), options.decimal or "."
    fractional = write_sheet(part.file, part.sheet, sheet, decimal, notes)
    as_written = options.model_copy(update={"encoding": None, "separator": ","})
    return Body.of(sheet, as_written, notes, named_as_table=True), {f"c{place}": decimal for place in fractional}


def _from_parquet(database: Database, part: Part, options: ReadOptions, parquet: Path, notes: Notes) -> None:
    # Writing it anew proves that every page can be read, before any query depends on that.
    source = f"read_parquet({literal(part.file)}, hive_partitioning = false)"
    try:
        write(database, f"FROM {source}", parquet, sized_like=source)
    except duckdb.OutOfMemoryException:
        raise
    except duckdb.Error:
        raise Unreadable("it starts as Parquet does, but is damaged or cut short. Export it again.") from None
