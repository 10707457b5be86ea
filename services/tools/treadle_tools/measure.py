"""Describes a Parquet table by what it holds."""

from pathlib import Path
from typing import Any

from treadle_contracts.datasets import Column
from treadle_contracts.values import storable
from treadle_tools.engine import Database, connect, for_json, from_json, literal
from treadle_tools.reading.names import reserved_words, table_name

MEMORY_MB = 512
_EXAMPLE_CHARACTERS = 40
_COLUMNS_AT_ONCE = 50


def measure_file(parquet: Path, name: str) -> tuple[str, int, tuple[Column, ...]]:
    """For a worker: the name as SQL can take it, and the file's rows and columns."""
    with connect(memory_mb=MEMORY_MB) as database:
        return table_name(name, None, reserved_words(database)), *measure(database, parquet)


def measure(database: Database, parquet: Path) -> tuple[int, tuple[Column, ...]]:
    """The number of rows, and the columns with examples: the commonest values of text, and the range of the rest."""
    table = f"read_parquet({literal(parquet)}, hive_partitioning = false)"
    [(rows,)] = database.execute(f"SELECT count(*) FROM {table}").fetchall()
    described = [(name, type_) for name, type_, *_ in database.execute(f"DESCRIBE FROM {table}").fetchall()]
    wanted = [_examples(f"#{place}", type_) for place, (_, type_) in enumerate(described, 1)]
    found: list[str | None] = []
    for start in range(0, len(wanted), _COLUMNS_AT_ONCE):
        [some] = database.execute(f"SELECT {', '.join(wanted[start:][:_COLUMNS_AT_ONCE])} FROM {table}").fetchall()
        found += some
    return rows, tuple(
        Column(name=storable(name), type=type_, examples=_shortened(from_json(examples or "[]")))
        for (name, type_), examples in zip(described, found, strict=True)
    )


def _examples(column: str, type_: str) -> str:
    if type_ == "VARCHAR":
        return f"to_json(approx_top_k(left({column}, {_EXAMPLE_CHARACTERS + 1}), 3))"
    if type_.endswith("]") or type_.startswith(("STRUCT", "MAP", "UNION", "VARIANT", "BLOB", "JSON", "GEOMETRY")):
        return f"json_array(left(any_value({column})::VARCHAR, {_EXAMPLE_CHARACTERS + 1}))"
    return f"json_array({for_json(f'min({column})', type_)}, {for_json(f'max({column})', type_)})"


def _shortened(examples: list[Any]) -> tuple[Any, ...]:
    return tuple(
        f"{value[:_EXAMPLE_CHARACTERS]}…" if isinstance(value, str) and len(value) > _EXAMPLE_CHARACTERS else value
        for value in dict.fromkeys(storable(examples))
        if value is not None
    )
