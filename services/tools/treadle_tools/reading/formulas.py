"""Finds the cells of an .xlsx sheet that show an error or were never calculated, which calamine gives as empty."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from treadle_tools.reading.findings import Notes, counted, listed

_ERROR = re.compile(rb'<c ([^>]*\bt="e"[^>]*)>')
_UNCALCULATED = re.compile(rb'<c ((?:(?!t="(?:e|str)")[^>])*)><f\b[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>')
_NOTES = {
    _ERROR: "{} with an error such as #DIV/0! or #N/A became NULL: {}.",
    _UNCALCULATED: "{} with a formula but no saved result became NULL: {}. Open the workbook and save it to fill them.",
}


def note_failed_formulas(file: Path, sheet: str, notes: Notes) -> None:
    counts = Counter[re.Pattern[bytes]]()
    first: dict[re.Pattern[bytes], list[str]] = {pattern: [] for pattern in _NOTES}
    try:
        with ZipFile(file) as archive:
            for rows in _rows(archive, _path(archive, sheet)):
                for pattern in _NOTES if b"<f" in rows or b't="e"' in rows else ():
                    found = pattern.findall(rows)
                    counts[pattern] += len(found)
                    first[pattern] += [at.decode() for at in re.findall(rb'\br="(\w+)"', b" ".join(found[:8]))]
    except (BadZipFile, KeyError, ElementTree.ParseError):  # It is not .xlsx.
        notes.add("Any cell with an error such as #DIV/0! became NULL. To have them listed, save the file as .xlsx.")
    for pattern, count in (+counts).items():
        notes.caution(_NOTES[pattern].format(counted(count, "cell"), listed(first[pattern], of=count)))


def address(row: int, column: int) -> str:
    """As a spreadsheet shows it: (0, 26) is AA1."""
    letters = ""
    while column >= 0:
        letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
    return f"{letters}{row + 1}"


def _path(archive: ZipFile, sheet: str) -> str:
    def attributes(path: str, tag: str) -> list[dict[str, str]]:
        elements = ElementTree.fromstring(archive.read(path)).iterfind(f".//{{*}}{tag}")
        return [{name.rpartition("}")[2]: value for name, value in each.items()} for each in elements]

    ids = {each["name"]: each["id"] for each in attributes("xl/workbook.xml", "sheet")}
    targets = {each["Id"]: each["Target"] for each in attributes("xl/_rels/workbook.xml.rels", "Relationship")}
    target = targets[ids[sheet]]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _rows(archive: ZipFile, path: str) -> Iterator[bytes]:
    """The XML in pieces that end where rows do. To parse it would take longer than calamine's whole reading."""
    with archive.open(path) as xml:
        rest = b""
        while piece := xml.read(2**22):
            rows, _, rest = (rest + piece).rpartition(b"row>")
            yield rows
