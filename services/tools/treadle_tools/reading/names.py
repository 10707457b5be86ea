"""Names for a table and its columns."""

import re
from collections.abc import Container, Sequence

from anyascii import anyascii

from treadle_tools.engine import Database
from treadle_tools.reading.findings import Notes, quoted


def table_name(words: str, chosen: str | None, reserved: Container[str]) -> str:
    """A name that SQL takes without quotes."""
    name = chosen or "_".join(re.findall("[a-z0-9]+", anyascii(words).lower())) or "data"
    if name[0].isdigit():
        name = f"data_{name}"
    return f"{name}_data" if name in reserved else name[:63]


def column_names(header: Sequence[str], notes: Notes) -> list[str]:
    """As the header spells them, except that each must exist and differ from the rest in more than case."""
    written = [" ".join(cell.split())[:250] for cell in header]
    taken = {name.lower() for name in written}
    names: dict[str, str] = {}
    for place, cell in enumerate(written, 1):
        name = cell
        if not cell or cell.lower() in names:
            stem, number = (cell, 2) if cell else ("column", place)
            while (name := f"{stem}_{number}").lower() in taken:
                number += 1
            taken.add(name.lower())
            if cell:
                notes.add(f"Column {place} repeats the name {quoted(cell)}, and is called {quoted(name)}.")
            elif any(written):
                notes.add(f"Column {place} has no name, and is called {quoted(name)}.")
        names[name.lower()] = name
    return list(names.values())


def reserved_words(database: Database) -> set[str]:
    words = "SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category IN ('reserved', 'type_function')"
    return {word for (word,) in database.execute(words).fetchall()}
