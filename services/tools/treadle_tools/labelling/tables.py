"""For workers: the different texts of a table, and the table again with the answers beside them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from treadle_contracts.tools import closest
from treadle_tools.engine import Database, connect, identifier, literal
from treadle_tools.labelling.fields import Cell, Wanted
from treadle_tools.new_columns import free_names
from treadle_tools.workers.bounds import Mistake

MAX_TEXTS = 10_000
MAX_CHARACTERS = 5_000_000
TEXT = "text"
"""The column of a table of documents that is read, and is left out of the result."""
_MEMORY_MB = 512


@dataclass(frozen=True)
class Passage:
    key: str
    text: str
    rows: int
    """How many have this text."""


@dataclass(frozen=True)
class Texts:
    """Columns of a Parquet file that a model is to read."""

    parquet: Path
    columns: Sequence[str]
    kept: bool = True
    """Whether the result has those columns too."""


def write_documents(documents: Sequence[tuple[str, str]], parquet: Path) -> None:
    names, texts = map(list, zip(*documents, strict=True))
    with connect(memory_mb=_MEMORY_MB) as database:
        select = f"SELECT unnest($names) AS document, unnest($texts) AS {TEXT}"
        database.execute(f"COPY ({select}) TO {literal(parquet)}", {"names": names, "texts": texts})


def read_passages(texts: Texts, spill: Path) -> list[Passage]:
    """Each text that is not blank, once, in an order that does not depend on that of the rows."""
    with connect(memory_mb=_MEMORY_MB, spill=spill) as database:
        text, _ = _open(database, texts)
        database.execute(
            f"CREATE TABLE passages AS SELECT text, count(*) AS copies FROM (SELECT {text} AS text FROM source) "
            "WHERE text IS NOT NULL GROUP BY text"
        )
        [(count, characters)] = database.execute("SELECT count(*), sum(length(text)) FROM passages").fetchall()
        if not count:
            raise Mistake("There is no text to read: there are no rows, or all are blank.")
        if count > MAX_TEXTS or characters > MAX_CHARACTERS:
            raise Mistake(
                f"There are {count} different texts, of {characters} characters. One call reads {MAX_TEXTS} texts "
                f"and {MAX_CHARACTERS} characters at most. Give it less at once."
            )
        found = database.execute("SELECT sha256(text), text, copies FROM passages ORDER BY 1").fetchall()
        return [Passage(*each) for each in found]


def write_answers(
    texts: Texts, fields: Sequence[Wanted], values: Mapping[str, Sequence[Cell]], result: Path
) -> list[str]:
    """Every row, in its order. Returns the names of the new columns."""
    with connect(memory_mb=_MEMORY_MB, spill=result.with_name("spill")) as database:
        text, columns = _open(database, texts)
        kept = [name for name in columns if texts.kept or name not in texts.columns]
        names, [place] = free_names((field.name for field in fields), kept), free_names(["place"], columns)
        database.execute(
            "CREATE TABLE answers AS SELECT unnest($keys) AS key, unnest($cells)::JSON AS cells",
            {"keys": list(values), "cells": [json.dumps(cells) for cells in values.values()]},
        )
        added = (
            f"(answers.cells ->> {number})::{field.sql_type} AS {identifier(name)}"
            for number, (field, name) in enumerate(zip(fields, names, strict=True))
        )
        database.execute(
            f"COPY (SELECT {', '.join([*(f'source.{identifier(name)}' for name in kept), *added])} "
            f"FROM (SELECT *, row_number() OVER () AS {place} FROM source) AS source "
            f"LEFT JOIN answers ON answers.key = sha256({text}) ORDER BY source.{place}) TO {literal(result)}"
        )
    return names


def _open(database: Database, texts: Texts) -> tuple[str, list[str]]:
    """Makes the view `source`. Returns the SQL of a row's text, which is NULL if it is blank, and all the columns."""
    database.execute(f"CREATE VIEW source AS FROM read_parquet({literal(texts.parquet)}, hive_partitioning = false)")
    columns = {name.lower(): name for name, *_ in database.execute("DESCRIBE source").fetchall()}
    if unknown := [name for name in texts.columns if name.lower() not in columns]:
        raise Mistake(f"The data has no column named {unknown[0][:100]}.", closest(unknown[0], columns.values()))
    chosen = dict.fromkeys(columns[name.lower()] for name in texts.columns)
    cells = {name: f"source.{identifier(name)}::VARCHAR" for name in chosen}
    whole = f"concat({', '.join(cells.values())})"
    named = ", ".join(f"{literal(f'{name}: ')} || {cell}" for name, cell in cells.items())
    text = whole if len(cells) == 1 else f"concat_ws(chr(10), {named})"
    return f"if(regexp_matches({whole}, '\\S'), {text}, NULL)", list(columns.values())
