"""Finds the parts of an upload that may each be a table: its files, their sheets, and the lists in a JSON object."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Literal

from treadle_contracts.datasets import ReadOptions, Upload
from treadle_tools.reading.archives import OverLimit, Room, damage_explained, members
from treadle_tools.reading.findings import Notes, Unreadable, listed, quoted
from treadle_tools.reading.formats import format_of, is_json
from treadle_tools.reading.records import lists_in
from treadle_tools.reading.text import chunks
from treadle_tools.reading.workbooks import sheets_in, unpacked_size

MOST_PARTS = 100
_DEEPEST = 3


@dataclass(frozen=True, kw_only=True)
class Part:
    file: Path
    filename: str
    """The upload's, or the one that it had in an archive."""
    members: tuple[str, ...] = ()
    """Its path through archives."""
    format: Literal["delimited", "json", "parquet", "workbook"] = "delimited"
    sheet: str | None = None
    """Of a workbook, or the JSON pointer to a list."""
    hidden: bool = False
    fault: str | None = None
    """Why it is already known to be unreadable."""

    @property
    def title(self) -> str | None:
        return self.sheet.removeprefix("/") if self.sheet and self.format == "json" else self.sheet

    @property
    def place(self) -> str:
        """Where in the upload it is. Empty if it is the whole."""
        noun = "list" if self.format == "json" else "hidden sheet" if self.hidden else "sheet"
        sheet = [f"the {noun} {quoted(self.title)}"] if self.title else []
        return " in ".join([*sheet, *map(quoted, reversed(self.members))])

    @property
    def stem(self) -> str:
        name = re.sub(r"(?i)\.(gz|bz2|xz|zstd?|zip)$", "", self.filename)
        return PureWindowsPath(name).stem  # It knows both kinds of slash.

    @property
    def named_as_table(self) -> bool:
        return bool(re.search(r"(?i)\.[ct]sv\b", self.filename))

    @property
    def named_as_lines(self) -> bool:
        """JSON Lines with one line is otherwise no different from an object that wraps a table."""
        return bool(re.search(r"(?i)\.(jsonl|ndjson)\b", self.filename))


def find_parts(file: Path, upload: Upload, most_bytes: int) -> list[Part] | Unreadable:
    """For a worker. `file` is alone in a folder, which takes what is unpacked. Hidden sheets come last."""
    options, parts = upload.options, list[Part]()
    try:
        for part in _within(Part(file=file, filename=upload.filename), options, Room(file.parent, most_bytes), 0):
            parts.append(part)
            if len(parts) > MOST_PARTS * (100 if options.sheet else 1):
                raise OverLimit(
                    f"it holds more than {MOST_PARTS} sheets or files. "
                    "Upload fewer, or pick one with the option `sheet`."
                )
    except OverLimit as reason:
        return Unreadable(str(reason))
    if not parts:
        return Unreadable("it holds no files or worksheets. Check that the export finished.")
    return _picked(parts, options.sheet) if options.sheet else sorted(parts, key=lambda part: part.hidden)


def _within(part: Part, options: ReadOptions, room: Room, depth: int) -> Iterator[Part]:
    try:
        with damage_explained():
            match format_ := format_of(part.file):
                case "parquet":
                    yield replace(part, format="parquet")
                case "workbook":
                    room.take(unpacked_size(part.file))
                    for sheet, hidden in sheets_in(part.file):
                        yield replace(part, format="workbook", sheet=sheet, hidden=hidden)
                case "text" if is_json(next(chunks(part.file, options.encoding, Notes()), "")):
                    for pointer in [None] if part.named_as_lines else lists_in(part.file, options.encoding):
                        yield replace(part, format="json", sheet=pointer)
                case "text":
                    yield part
                case _ if depth == _DEEPEST:
                    raise Unreadable(f"it is packed more than {_DEEPEST} times over. Unpack it first.")
                case _:
                    for name, opener in members(part.file, format_):
                        inner = replace(part, filename=name, members=(*part.members, name)) if name else part
                        try:
                            with damage_explained():
                                inner = replace(inner, file=room.unpack(opener))
                        except Unreadable as reason:
                            yield replace(inner, fault=str(reason))
                        else:
                            yield from _within(inner, options, room, depth + 1)
    except Unreadable as reason:
        yield replace(part, fault=str(reason))


def _picked(parts: list[Part], wanted: str) -> list[Part] | Unreadable:
    def names(part: Part) -> list[str]:
        files = [*part.members, *(PureWindowsPath(member).name for member in part.members)]
        return [part.title, *files] if part.title else files

    def folded(name: str) -> str:
        return name.strip().casefold()

    if picked := [part for part in parts if folded(wanted) in map(folded, names(part))]:
        return picked if len(picked) <= MOST_PARTS else Unreadable(_too_many(wanted))
    if known := [name for part in parts for name in names(part)[:1]]:
        return Unreadable(f"it has no {quoted(wanted)}. Set the option `sheet` to one of {listed(known)}.")
    return Unreadable(parts[0].fault or "it has no sheets to pick from. Leave out the option `sheet`.")


def _too_many(wanted: str) -> str:
    return f"more than {MOST_PARTS} of its sheets or files answer to {quoted(wanted)}. Upload fewer."
