"""What lies below the header of delimited text, as a tidy file that DuckDB can scan."""

import csv
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Self

from treadle_contracts.datasets import ReadOptions
from treadle_tools.engine import literal
from treadle_tools.reading.findings import Notes, quoted
from treadle_tools.reading.layout import Layout, find_layout
from treadle_tools.reading.text import chunks

_LONGEST_ROW_MB = 4
_ROWS_SEARCHED = 50_000
MISCOUNT = re.compile(r"^Expected Number of Columns: (\d+) Found: (\d+)$", re.MULTILINE)


@dataclass(frozen=True)
class Body:
    file: Path
    layout: Layout
    lines: int

    @classmethod
    def of(cls, file: Path, options: ReadOptions, notes: Notes, *, named_as_table: bool) -> Self:
        body, rest = file.with_name("body.csv"), chunks(file, options.encoding, notes)
        head = next(rest, "")
        layout = find_layout(head, options, notes, named_as_table=named_as_table)
        lines, ended = 0, True
        with body.open("w", encoding="utf-8", newline="") as written:
            for chunk in filter(None, chain(head.split("\n", layout.lines_above)[layout.lines_above :], rest)):
                written.write(chunk)
                lines, ended = lines + chunk.count("\n"), chunk.endswith("\n")
        return cls(body, layout, lines + (not ended))

    @property
    def columns(self) -> list[str]:
        return [f"c{place}" for place in range(len(self.layout.header))]

    def scan(self, *, padded: bool = False) -> str:
        """Every cell as text. With padding, no text stands for NULL, so a NULL shows that a row was short."""
        padding = ", null_padding = true, parallel = false, nullstr = e'\\r'" if padded else ""
        return f"""read_csv(
            {literal(self.file)}, delim = {literal(self.layout.separator)}, quote = '"', escape = '"',
            columns = {dict.fromkeys(self.columns, "VARCHAR")}, auto_detect = false, header = false,
            hive_partitioning = false, max_line_size = {_LONGEST_ROW_MB * 2**20}, buffer_size = {16 * 2**20} {padding}
        )"""

    def where(self, wanted: Callable[[Sequence[str]], bool]) -> str:
        """For a note: the numbers that a spreadsheet would show beside the first such rows."""
        numbers = list[str]()
        with self.file.open(encoding="utf-8", newline="") as text, suppress(csv.Error):
            rows = islice(csv.reader(text, delimiter=self.layout.separator), _ROWS_SEARCHED)
            for number, row in enumerate(rows, self.layout.rows_above + 1):
                if len(numbers) <= 8 and wanted([cell.strip() for cell in row]):
                    numbers.append(str(number))
        if not numbers:
            return "far down the file"
        return f"row{'s' * (len(numbers) > 1)} {', '.join(numbers[:8])}{', …' * (len(numbers) > 8)}"

    def explain(self, error: str) -> str:
        """DuckDB's complaint about a row, in the file's terms."""
        row = "a row"
        if found := re.search(r"Error on Line: (\d+)\nOriginal Line: \n*(.*)", error):
            row = f"row {int(found[1]) + self.layout.rows_above} ({quoted(found[2])})"
        if MISCOUNT.search(error):
            return (
                f"{row} has more cells than the {len(self.columns)} of the header. Put quotes around cells that hold "
                "the separator, name every column in the header, or set the option `separator` or `header_row`."
            )
        if "Maximum line size" in error:
            return f"{row} is longer than {_LONGEST_ROW_MB} MB. Close any quote that is left open, or upload Parquet."
        return (
            f"{row} has a quote that is not closed where its cell ends. "
            'Close it, and write a quote inside a cell as "".'
        )
