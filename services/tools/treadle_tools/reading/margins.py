"""Rows among `cells` that are not data: the header again, footnotes and a total."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

from treadle_contracts.datasets import Column
from treadle_tools.engine import Database, literal
from treadle_tools.reading.body import Body
from treadle_tools.reading.findings import Notes, counted, quoted, quoted_row

_FOOTNOTE = re.compile(r"(sources?|notes?)\s*:|[*#©†‡¹²³]+ ?\w+ |[(\[]\w[)\]] \w+ |```|\(\d+ rows?", re.IGNORECASE)
_TOTAL = re.compile(r"((grand )?totals?|totale|totaal|sum|summe|gesamt|итого|合计|合計)\s*:?", re.IGNORECASE)
_SUBTOTAL = r"(?i)(.* )?(sub-? ?)?totals?:?|(sub-? ?)?total\b.*|(zwischen)?summe|gesamt|итого|[合小][计計]"


def drop_margins(database: Database, body: Body, notes: Notes) -> None:
    columns, header = body.columns, body.layout.written
    if len(columns) == 1:
        return  # Nothing sets such rows apart from the data.
    is_header = " AND ".join(f"{column} IS NOT DISTINCT FROM ?" for column in columns)
    [(repeats,)] = database.execute(
        f"DELETE FROM cells WHERE {is_header}", [name or None for name in header]
    ).fetchall()
    if repeats:
        notes.add(
            f"Skipped {counted(repeats, 'repeat')} of the header ({body.where(lambda row: tuple(row) == header)})."
        )

    last = database.execute(
        f"SELECT rowid, short, {', '.join(columns)} FROM cells "
        "WHERE rowid IN (SELECT rowid FROM cells ORDER BY rowid DESC LIMIT 20) ORDER BY rowid DESC"
    ).fetchall()
    for row_id, short, *cells in last[:-1]:
        first, *others = filter(None, cells)
        if (
            cells[0]
            and not others
            and _is_footnote(first, set_apart=short or (len(columns) > 2 and first.endswith(".")))
        ):
            notes.add(f"Skipped a footnote: {quoted(first)}.")
        elif not any(_TOTAL.fullmatch(cell) for cell in (first, *others[:1])):
            if not others and len(columns) > 2:
                notes.caution(f"The last row holds only {quoted(first)}. It was kept, and may be a footnote.")
            break
        elif not others or any(
            _adds_up(database, column, row_id) for column, cell in zip(columns, cells, strict=True) if cell
        ):
            notes.add(f"Skipped a row of totals: {quoted_row(cells)}.")
        else:
            notes.caution(
                f"The row {quoted_row(cells)} was kept: it is named like a total but is not the sum of the rest."
            )
            break
        database.execute("DELETE FROM cells WHERE rowid = ?", [row_id])


def may_be_margin(cells: Sequence[str | None]) -> bool:
    filled = [cell for cell in cells if cell]
    return len(cells) > 1 and (len(filled) < 2 or any(map(_TOTAL.fullmatch, filled)))


def note_subtotals(database: Database, parquet: Path, columns: Sequence[Column], notes: Notes) -> None:
    """Rows among the data that are named like totals stay, since only the file's owner can tell what they sum."""
    table = f"read_parquet({literal(parquet)}, hive_partitioning = false)"
    labels = [(place, column.name) for place, column in enumerate(columns, 1) if column.type == "VARCHAR"]
    for place, name in labels[:2] if len(labels) < len(columns) else ():
        [(rows, example)] = database.execute(
            f"SELECT count(*), min(label) FROM (SELECT #{place} AS label FROM {table}) "
            "WHERE strlen(label) BETWEEN 5 AND 40 AND regexp_full_match(label, ?)",
            [_SUBTOTAL],
        ).fetchall()
        if rows:
            notes.caution(
                f"{counted(rows, 'row')} such as {quoted(example)} may total others, and count twice in a sum.",
                column=name,
            )


def _is_footnote(text: str, *, set_apart: bool) -> bool:
    return bool(_FOOTNOTE.match(text)) or (set_apart and len(text.split()) > 3)


def _adds_up(database: Database, column: str, row_id: int) -> bool:
    for spelling in ("with_point", "with_comma"):
        number = f"try_cast({spelling}({column}) AS DOUBLE)"
        [(total, above)] = database.execute(
            f"SELECT sum({number}) FILTER (rowid = $1), sum({number}) FILTER (rowid < $1) FROM cells", [row_id]
        ).fetchall()
        if total and above and math.isclose(total, above, rel_tol=1e-3):
            return True
    return False
