"""Writes an Excel workbook a row at a time, in a worker."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, time
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

from treadle_contracts.tools import ToolWarning
from treadle_tools.exports.flat import Written
from treadle_tools.exports.names import sheet_name
from treadle_tools.parquet import Field, Rows, open_rows
from treadle_tools.workers.bounds import Mistake

SHEET_ROWS = 1_048_575
"""Below the header."""
MAX_CELLS = 30_000_000
_SHEET_COLUMNS = 16_384
_CELL_UNITS = 32_767
_DIGITS = 15
_FORMATS = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm:ss", time: "hh:mm:ss"}
_ELSEWHERE = "Export it as CSV or Parquet, or select less."


def write_workbook(sheets: Mapping[str, Path], target: Path, memory_mb: int, sheet_rows: int = SHEET_ROWS) -> Written:
    from xlsxwriter import Workbook

    book = _Book(Workbook(target, {"constant_memory": True, "tmpdir": target.parent, "use_zip64": True}), sheet_rows)
    for name, parquet in sheets.items():
        with open_rows(parquet, target.parent, memory_mb) as rows:
            book.add(name, rows)
    book.workbook.close()
    notes = [*book.notes, *(f"{what} were written as text: {count:,}." for what, count in book.as_text.items())]
    return Written(book.rows, tuple(ToolWarning(code="excel_limit", message=note) for note in notes))


@dataclass
class _Book:
    workbook: Any
    sheet_rows: int
    rows: int = 0
    cells: int = 0
    notes: list[str] = field(default_factory=list)
    as_text: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self._heading = self.workbook.add_format({"bold": True, "bottom": 1})
        self._formats = {kind: self.workbook.add_format({"num_format": code}) for kind, code in _FORMATS.items()}
        self._digits = self.workbook.add_format({"num_format": "0"})

    def add(self, wanted: str, rows: Rows) -> None:
        self.rows, self.cells = self.rows + rows.count, self.cells + rows.count * len(rows.fields)
        if len(rows.fields) > _SHEET_COLUMNS or self.cells > MAX_CELLS:
            limits = f"A workbook may have {MAX_CELLS:,} cells, and a sheet {_SHEET_COLUMNS:,} columns."
            raise Mistake(f'"{wanted}" has {rows.count:,} rows of {len(rows.fields):,} columns. {limits} {_ELSEWHERE}')
        widths, records, names = _widths(rows), _records(rows), []
        for start in range(0, max(rows.count, 1), self.sheet_rows):
            sheet = self.workbook.add_worksheet(sheet_name(wanted, self.workbook.sheetnames))
            names.append(sheet.name)
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, min(rows.count - start, self.sheet_rows), len(widths) - 1)
            for place, (column, width) in enumerate(zip(rows.fields, widths, strict=True)):
                sheet.set_column(place, place, width)
                _write_text(sheet, 0, place, column.name, self._heading)
            for row, record in enumerate(islice(records, self.sheet_rows), 1):
                for place, value in enumerate(record):
                    if value is not None:
                        self._write(sheet, row, place, value, rows.fields[place])
        if len(names) > 1:
            self.notes.append(f"A sheet holds {self.sheet_rows:,} rows, so these run over: {', '.join(names)}.")
        elif names != [wanted]:
            self.notes.append(f'Excel cannot name a sheet "{wanted[:200]}", so it is "{names[0]}".')
        if zoned := [column.name for column in rows.fields if column.type == "TIMESTAMP WITH TIME ZONE"]:
            self.notes.append(f"Excel has no time zones, so these are in UTC: {', '.join(zoned)}.")

    def _write(self, sheet: Any, row: int, place: int, value: object, column: Field) -> None:
        if unfit := _unfit(value):
            self.as_text[f'{unfit} in "{column.name}"'] += 1
            value = str(value)
        match value:
            case str():
                _write_text(sheet, row, place, value)
            case bool():
                sheet.write_boolean(row, place, value)
            case date() | time():
                sheet.write_datetime(row, place, value, self._formats[type(value)])
            case int() if abs(value) >= 10**11:  # Excel would show 1E+11.
                sheet.write_number(row, place, value, self._digits)
            case _:
                sheet.write_number(row, place, value)


def _unfit(value: object) -> str | None:
    """What sort of value this is, if Excel would change it."""
    match value:
        case float() if not math.isfinite(value):
            return "NaN and infinity"
        case int() if abs(value) >= 10**_DIGITS:
            return f"Numbers of over {_DIGITS} digits"
        case Decimal() if Decimal(f"{value:.{_DIGITS}g}") != value:
            return f"Numbers of over {_DIGITS} digits"
        case date() if (value.year, value.month) < (1900, 3):
            return "Dates before March 1900"
    return None


def _write_text(sheet: Any, row: int, place: int, text: str, *style: object) -> None:
    if len(text) > _CELL_UNITS // 2 and len(text.encode("utf-16-le")) > 2 * _CELL_UNITS:
        where = f'Row {row:,}, column {place + 1} of "{sheet.name}"'
        raise Mistake(f"{where} has more than the {_CELL_UNITS:,} characters that an Excel cell holds. {_ELSEWHERE}")
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter takes such text for its own markup, and copies it into the sheet unescaped.
        sheet.write_rich_string(row, place, text[0], text[1], text[2:], *style)
    else:
        sheet.write_string(row, place, text, *style)


def _records(rows: Rows) -> Iterator[tuple[object, ...]]:
    cursor = rows.database.execute(f"SELECT {', '.join(map(_cell, rows.fields))} FROM rows")
    while batch := cursor.fetchmany(1000):
        yield from batch


def _cell(column: Field) -> str:
    if column.type.startswith("TIMESTAMP") and column.kind == "time":
        return f"{column.sql}::TIMESTAMP"
    if column.type == "FLOAT":
        return f"{column.sql}::VARCHAR::DOUBLE"
    native = column.continuous or column.type in {"BOOLEAN", "TIME"}
    return column.sql if native else f"{column.sql}::VARCHAR"


def _widths(rows: Rows) -> list[int]:
    """Excel shows #### for a date that its column is too narrow for."""
    lengths = ", ".join(f"max(length({column.sql}::VARCHAR))" for column in rows.fields)
    longest = rows.one(f"SELECT {lengths} FROM (FROM rows LIMIT 10000)")
    return [min(max(n or 0, len(column.name) + 2, 8), 60) + 2 for n, column in zip(longest, rows.fields, strict=True)]
