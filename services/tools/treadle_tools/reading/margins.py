"""Rows among `cells` that are not data: the header again, footnotes and a total."""

import math
import re
from collections.abc import Sequence

from treadle_tools.engine import Database
from treadle_tools.reading.findings import Notes, counted, quoted, quoted_row

_FOOTNOTE = re.compile(r"(sources?|notes?)\s*:|[*#©†] ?\w+ |```|\(\d+ rows?", re.IGNORECASE)
_TOTAL = re.compile(r"((grand )?totals?|totale|totaal|sum|summe|gesamt|итого|合计|合計)\s*:?", re.IGNORECASE)


def drop_margins(database: Database, columns: Sequence[str], header: Sequence[str], notes: Notes) -> None:
    if len(columns) == 1:
        return  # Nothing sets such rows apart from the data.
    is_header = " AND ".join(f"{column} IS NOT DISTINCT FROM ?" for column in columns)
    [(repeats,)] = database.execute(
        f"DELETE FROM cells WHERE {is_header}", [name or None for name in header]
    ).fetchall()
    if repeats:
        notes.add(f"Skipped {counted(repeats, 'repeat')} of the header.")

    last = database.execute(
        f"SELECT rowid, short, {', '.join(columns)} FROM cells "
        "WHERE rowid IN (SELECT rowid FROM cells ORDER BY rowid DESC LIMIT 20) ORDER BY rowid DESC"
    ).fetchall()
    for row_id, short, *cells in last[:-1]:
        first, *others = filter(None, cells)
        if cells[0] and not others and (_FOOTNOTE.match(first) or (short and len(first.split()) > 3)):
            notes.add(f"Skipped a footnote: {quoted(first)}.")
        elif not any(_TOTAL.fullmatch(cell) for cell in (first, *others[:1])):
            break
        elif any(_adds_up(database, column, row_id) for column, cell in zip(columns, cells, strict=True) if cell):
            notes.add(f"Skipped a row of totals: {quoted_row(cells)}.")
        else:
            notes.caution(
                f"The row {quoted_row(cells)} was kept: it is named like a total but is not the sum of the rest."
            )
            break
        database.execute("DELETE FROM cells WHERE rowid = ?", [row_id])


def _adds_up(database: Database, column: str, row_id: int) -> bool:
    for spelling in ("with_point", "with_comma"):
        number = f"try_cast({spelling}({column}) AS DOUBLE)"
        [(total, above)] = database.execute(
            f"SELECT sum({number}) FILTER (rowid = $1), sum({number}) FILTER (rowid < $1) FROM cells", [row_id]
        ).fetchall()
        if total and above and math.isclose(total, above, rel_tol=1e-3):
            return True
    return False
