"""Finds the separator and the header in the first lines of delimited text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, islice, zip_longest

from treadle_contracts.datasets import ReadOptions
from treadle_tools.reading.findings import Empty, Notes, Unreadable, counted, listed, quoted_row

NO_SEPARATOR = "\x1f"
_SEPARATORS = {",": "commas", "\t": "tabs", ";": "semicolons", "|": "bars"}
_NAMED = {"tab": "\t", "space": " "}
_SAMPLE_ROWS = 500
_SAMPLE_LINES = 3000
MOST_COLUMNS = 2000
_FIGURE = re.compile(r"[-+\u2212($€£]*\.?\d[\d\s.,:/'TZ+-]*(?:[eE][-+]?\d+)?[%)]?")


@dataclass(frozen=True)
class Layout:
    separator: str
    header: tuple[str, ...]
    """Empty strings where it names nothing."""
    written: tuple[str, ...]
    """The header's row as it stands, without the names of groups."""
    lines_above: int = 0
    """How many lines precede the data."""
    rows_above: int = 0
    """Fewer, if a cell there has line breaks."""


@dataclass(frozen=True)
class _Row:
    cells: tuple[str, ...]
    after_blank: bool
    number: int
    last_line: int

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


def find_layout(head: str, options: ReadOptions, notes: Notes, *, named_as_table: bool) -> Layout:
    head = "\n".join(head.split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES])
    separator = _NAMED.get(options.separator or "", options.separator) or _separator(head)
    if not (rows := _rows(head, separator)):
        raise Empty("it has no cells with anything in them. Check that the export finished.")
    is_guess = options.separator is None and options.header_row is None
    if is_guess and separator in (",", NO_SEPARATOR) and _is_prose(head, named_as_table):
        raise Unreadable("it looks like prose, not a table. If it is a table, set the option `header_row`.")
    if max(len(row.cells) for row in rows) > MOST_COLUMNS:
        raise Unreadable(f"it has more than {MOST_COLUMNS:,} columns. Upload fewer, or upload it as Parquet.")
    if separator == NO_SEPARATOR:
        notes.add(
            "No commas, semicolons, tabs or bars divide the rows, so the table has one column. "
            "The option `separator` names another."
        )
    elif separator != "," and not options.separator:
        notes.add(f"Cells are separated by {_SEPARATORS[separator]}.")

    kinds = _column_kinds(rows)
    if options.header_row == 0:
        unnamed = ("",) * max(len(row.cells) for row in rows)
        return Layout(separator, unnamed, unnamed)
    place = _numbered(rows, options.header_row) if options.header_row else _header_place(rows, kinds)
    header, above, below = rows[place], rows[:place], rows[place + 1 :]
    if not options.header_row and below and _is_data(header, kinds):
        if above:
            raise Unreadable(
                f"its rows, such as {quoted_row(header.cells)}, have more cells than {quoted_row(above[-1].cells)} "
                "above them. Name every column in the header, and put quotes around cells that hold the separator, "
                "or set the option `header_row` or `separator`."
            )
        notes.add(
            f"The first row, {quoted_row(header.cells)}, is data and not a header, so columns are numbered. "
            "If it is the header, set the option `header_row`."
        )
        unnamed = ("",) * len(header.cells)
        return Layout(separator, unnamed, unnamed)
    names, last = header.cells, header
    if above and not header.after_blank and (joined := _with_groups(above[-1], header)) != names:
        notes.add(f"The header is rows {above.pop().number} and {header.number}, whose names were joined where needed.")
        names = joined
    if above:
        titles = listed([", ".join(row.filled) for row in above])
        notes.add(f"Skipped {counted(len(above), 'row')} above the header: {titles}.")
    if below and _is_units(below[0], kinds):
        notes.add(f"Skipped a row of units below the header: {quoted_row(below[0].cells)}.")
        last = below[0]
    return Layout(separator, names, header.cells, last.last_line, last.number)


def _numbered(rows: Sequence[_Row], number: int) -> int:
    for place, row in enumerate(rows):
        if row.number == number:
            return place
    raise Unreadable(f"row {number} is blank or past the end. Set the option `header_row` to the row with the names.")


def _with_groups(groups: _Row, header: _Row) -> tuple[str, ...]:
    """The row above lends its names to the columns that have none, or that only their group tells apart."""
    if len(groups.filled) < 2:
        return header.cells  # A title.
    over = [group for group, _ in zip_longest(groups.cells, header.cells, fillvalue="")][: len(header.cells)]
    spanning: list[str] = list(accumulate(over, lambda left, group: group or left, initial=""))[1:]
    repeats = Counter(header.filled)
    unclear = {group for group, name in zip(spanning, header.cells, strict=True) if repeats[name] > 1}
    return tuple(
        f"{group} {name}".strip() if group in unclear and name not in ("", group) else name or own
        for own, group, name in zip(over, spanning, header.cells, strict=True)
    )


def _rows(head: str, separator: str) -> list[_Row]:
    """The first rows that are not blank."""
    reader = csv.reader(io.StringIO(head), delimiter=separator, skipinitialspace=True)
    rows, after_blank = [], False
    with suppress(csv.Error):  # Broken quoting is reported, with its line, when the whole file is read.
        for number, record in enumerate(reader, 1):
            cells = tuple(map(str.strip, record))
            if any(cells):
                rows.append(_Row(cells, after_blank, number, reader.line_num))
            if len(rows) == _SAMPLE_ROWS:
                break
            after_blank = not any(cells)
    return rows


def _separator(head: str) -> str:
    """The one that divides the most rows alike. Commas lose a tie, since they also occur inside numbers and names."""
    lines = [line.strip() for line in islice(io.StringIO(head), _SAMPLE_ROWS) if line.strip()]
    if len(lines) > 1 and "," not in lines[0] and all(re.fullmatch(r"-?[\d.]+(,\d+)?", line) for line in lines[1:]):
        return NO_SEPARATOR  # One name over one column of numbers, whose commas are their own.

    def merit(separator: str) -> tuple[int, bool, int]:
        widths = [len(row.cells) for row in _rows(head, separator)]
        divided = Counter(width for width in widths if width > 1)
        if not divided or (widths[0] == 1 and divided.total() * 2 < len(widths) and widths[-1] != max(divided)):
            return 0, False, 0
        width, rows = divided.most_common(1)[0]
        return rows, separator in "\t;", width

    merits = {separator: merit(separator) for separator in _SEPARATORS if separator == "," or separator in head}
    best = max(merits, key=merits.__getitem__)
    return best if merits[best][0] else NO_SEPARATOR


def _is_prose(head: str, named_as_table: bool) -> bool:
    def is_sentence(line: str) -> bool:
        in_words = any(len(part.split()) > 3 for part in line.split(",")) or line.endswith((".", "!", "?", "。"))
        return in_words and not re.search(r',\S|^"', line)

    sentences = [is_sentence(line.strip()) for line in islice(io.StringIO(head), _SAMPLE_ROWS) if line.strip()]
    # A CSV file with a short header over sentences is a table of texts.
    return sum(sentences) * 2 > len(sentences) and (sentences[0] or not named_as_table)


def _kind(cell: str) -> str:
    if not _FIGURE.fullmatch(cell):
        return "text"
    if re.fullmatch(r"(19|20)\d\d", cell):
        return "year"
    return "date" if re.search(r"\d[-/]\d|\d\.\d\d?\.\d", cell) else "number"


def _column_kinds(rows: Sequence[_Row]) -> dict[int, str]:
    """What each column that holds anything mostly holds, judged well below any title."""
    seen: dict[int, Counter[str]] = {}
    for row in rows[len(rows) // 2 :][:50]:
        for place, cell in enumerate(row.cells):
            if cell:
                seen.setdefault(place, Counter())[_kind(cell)] += 1
    return {place: kinds.most_common(1)[0][0] for place, kinds in seen.items()}


def _over_figures(row: _Row, kinds: dict[int, str]) -> list[str]:
    """The row's cells in the columns that do not hold text."""
    return [cell for place, cell in enumerate(row.cells) if cell and kinds.get(place, "text") != "text"]


def _is_labels(row: _Row, kinds: dict[int, str]) -> bool:
    cells = _over_figures(row, kinds)
    return bool(cells) and all(_kind(cell) == "text" and cell.upper() not in ("NA", "N/A", "NULL") for cell in cells)


def _is_data(row: _Row, kinds: dict[int, str]) -> bool:
    """Years or dates over numbers are a header; numbers over numbers are not."""
    alike = all(_kind(cell) == kinds.get(place, "text") for place, cell in enumerate(row.cells) if cell)
    return alike and bool(_over_figures(row, kinds)) and bool(row.cells[0])


def _is_units(row: _Row, kinds: dict[int, str]) -> bool:
    bracketed = all(re.fullmatch(r"\(.*\)|\[.*\]", cell) for cell in row.filled)
    return _is_labels(row, kinds) and (bracketed or row.filled == _over_figures(row, kinds) != list(row.cells))


def _completes(row: _Row, groups: _Row, kinds: dict[int, str]) -> bool:
    """Whether it names the columns under `groups`, with words or with years that repeat from group to group."""
    named = {place for each in (groups, row) for place, cell in enumerate(each.cells) if cell}
    years = [cell for place, cell in enumerate(row.cells) if _kind(cell) == "year" and kinds.get(place) == "number"]
    is_names = _is_labels(row, kinds) or (len(set(years)) < len(years) and years == _over_figures(row, kinds))
    return is_names and named >= kinds.keys()


def _header_place(rows: Sequence[_Row], kinds: dict[int, str]) -> int:
    def spans(row: _Row) -> bool:
        return len(row.filled) * 2 > len(kinds) or (not row.cells[0] and len(row.filled) == len(kinds) - 1 > 0)

    first = next((place for place, row in enumerate(rows) if spans(row)), 0)
    # In a narrow table, lines of "Exported by, Ana" are as wide as the header that follows their gap.
    for place, row in enumerate(rows[first + 1 : first + 20], first + 1):
        if len(rows[place - 1].filled) > 2:
            break
        if spans(row) and (row.after_blank or len(row.cells) > len(rows[first].cells)) and _is_labels(row, kinds):
            return place
    header, below = rows[first], rows[first + 1 : first + 2]
    # Names of groups, with gaps or repeats, may stand over the names of the columns.
    is_grouping = len(set(header.filled)) < len(kinds) - (not header.cells[0])
    if is_grouping and below and _completes(below[0], header, kinds):
        return first + 1
    # A header with few names was taken for a title.
    if first and _is_data(header, kinds) and len(rows[first - 1].cells) == len(header.cells):
        return first - 1
    return first
