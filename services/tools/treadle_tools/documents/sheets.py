"""Reads a workbook: a section for each sheet, whose cells are spelt as they are in a dataset's upload."""

import csv
from pathlib import Path

from treadle_tools.documents.blocks import Block, Illegible, table
from treadle_tools.reading.findings import Empty, Notes, Unreadable, quoted
from treadle_tools.reading.workbooks import sheets_in, write_sheet


def read_workbook(file: Path, notes: list[str]) -> list[Block]:
    try:
        return [block for name, hidden in sheets_in(file) for block in _sheet(file, name, hidden, notes)]
    except Unreadable as error:
        raise Illegible("encrypted" if str(error).startswith("it has a password") else "broken", str(error)) from None


def _sheet(file: Path, name: str, hidden: bool, notes: list[str]) -> list[Block]:
    written, found = file.with_name("sheet.csv"), Notes()
    try:
        write_sheet(file, name, written, ".", found)
    except Empty:
        return []
    if hidden:
        found.add("It is hidden in the workbook, and can be searched like the others.")
    notes += [f"Sheet {quoted(name)}: {note}" for note in found.told()]
    with written.open(encoding="utf-8", newline="") as text:
        rows = [[" ".join(cell.split()) for cell in row] for row in csv.reader(text)]
    return [Block(name, level=1), *table(rows)]
