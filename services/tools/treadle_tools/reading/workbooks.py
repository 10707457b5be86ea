"""Writes a workbook's sheet out as CSV, so that it is read as a CSV file of the same table would be."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZipFile, is_zipfile

from treadle_tools.reading.findings import Empty, Notes, Unreadable, counted, listed
from treadle_tools.reading.formulas import address, note_failed_formulas

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook


def unpacked_size(file: Path) -> int:
    if not is_zipfile(file):
        return 0
    with ZipFile(file) as archive:
        return sum(entry.file_size for entry in archive.infolist())


def sheets_in(file: Path) -> list[tuple[str, bool]]:
    """Each worksheet's name, and whether it is hidden."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum  # Only a worker may import it.

    with _opened(file) as workbook:
        sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        return [(sheet.name, sheet.visible != SheetVisibleEnum.Visible) for sheet in sheets]


def write_sheet(file: Path, name: str, target: Path, decimal: str, notes: Notes) -> frozenset[int]:
    """Rows keep their numbers. Returns the places of the columns that hold fractions, whose mark is `decimal`."""
    fractional = set[int]()
    with _opened(file) as workbook, target.open("w", encoding="utf-8", newline="") as written:
        sheet = workbook.get_sheet_by_name(name)
        note_failed_formulas(file, name, notes)
        if not sheet.start:
            raise Empty("it is empty.")
        writer = csv.writer(written)
        for row in _unmerged(sheet, notes):
            for place, cell in enumerate(row):
                if isinstance(cell, float):
                    if cell.is_integer() and abs(cell) < 2**63:
                        row[place] = int(cell)
                    else:
                        row[place] = repr(cell).replace(".", decimal)
                        fractional.add(place)
                elif isinstance(cell, timedelta):
                    row[place] = _hours(cell)
            writer.writerow(row)
    return frozenset(fractional)


@contextmanager
def _opened(file: Path) -> Iterator["CalamineWorkbook"]:
    from python_calamine import CalamineError, CalamineWorkbook, PasswordError

    try:
        with CalamineWorkbook.from_path(file) as workbook:
            yield workbook
    except PasswordError:
        raise Unreadable("it has a password. Save a copy without one.") from None
    except BaseException as error:
        # A panic in calamine arrives as a class that cannot be imported.
        if not isinstance(error, CalamineError) and type(error).__name__ != "PanicException":
            raise
        raise Unreadable(
            "it is damaged, has a password, or is an Office file other than a workbook. "
            "Open it, and save it again as .xlsx or CSV."
        ) from None


def _unmerged(sheet: "CalamineSheet", notes: Notes) -> Iterator[list[object]]:
    """A cell that is merged down a column holds for each of those rows. One merged across is a title or a group."""
    _, left = sheet.start or (0, 0)
    tall: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, right) in sheet.merged_cell_ranges or ():
        if column == right and 0 <= column - left < sheet.width:
            tall.setdefault(top, []).append((column - left, bottom))
    carried: dict[int, tuple[object, int]] = {}
    repeated = []
    for number, cells in enumerate(sheet.iter_rows()):
        row: list[object] = [*cells]
        for place, (value, bottom) in carried.items():
            if number <= bottom:
                row[place] = value
        for place, bottom in tall.get(number, ()):
            if row[place] != "":
                carried[place] = row[place], bottom
                repeated.append(f"{address(number, left + place)}:{address(bottom, left + place)}")
        yield row
    if repeated:
        notes.caution(f"Repeated {counted(len(repeated), 'merged cell')} in each row spanned: {listed(repeated)}.")


def _hours(duration: timedelta) -> str:
    minutes, seconds = divmod(round(abs(duration.total_seconds())), 60)
    return f"{'-' * (duration < timedelta())}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
