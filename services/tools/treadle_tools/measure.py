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
_SAMPLE_ROWS = 20_000


def measure_file(parquet: Path, name: str) -> tuple[str, int, tuple[Column, ...]]:
    """For a worker: the name as SQL can take it, and the file's rows and columns."""
    with connect(memory_mb=MEMORY_MB) as database:
        return table_name(name, None, reserved_words(database)), *measure(database, parquet)


def measure(database: Database, parquet: Path) -> tuple[int, tuple[Column, ...]]:
    """The number of rows, and the columns with examples: the commonest text of the first rows, else the range."""
    table = f"read_parquet({literal(parquet)}, hive_partitioning = false)"
    [(rows,)] = database.execute(f"SELECT count(*) FROM {table}").fetchall()
    described = [(name, type_) for name, type_, *_ in database.execute(f"DESCRIBE FROM {table}").fetchall()]
    found: dict[int, str | None] = {}
    # Asked for nothing but ranges, DuckDB answers from the file's statistics.
    for source, ranged in ((table, True), (f"(FROM {table} LIMIT {_SAMPLE_ROWS})", False)):
        places = [place for place, (_, type_) in enumerate(described, 1) if _has_range(type_) == ranged]
        for start in range(0, len(places), _COLUMNS_AT_ONCE):
            some = places[start:][:_COLUMNS_AT_ONCE]
            wanted = ", ".join(_examples(f"#{place}", described[place - 1][1]) for place in some)
            found.update(zip(some, database.execute(f"SELECT {wanted} FROM {source}").fetchall()[0], strict=True))
    return rows, tuple(
        Column(name=storable(name), type=type_, examples=_shortened(from_json(found[place] or "[]")))
        for place, (name, type_) in enumerate(described, 1)
    )


def _has_range(type_: str) -> bool:
    unordered = ("VARCHAR", "STRUCT", "MAP", "UNION", "VARIANT", "BLOB", "JSON", "GEOMETRY")
    return not (type_.endswith("]") or type_.startswith(unordered))


def _examples(column: str, type_: str) -> str:
    if _has_range(type_):
        return f"json_array({for_json(f'min({column})', type_)}, {for_json(f'max({column})', type_)})"
    if type_ == "VARCHAR":
        return f"to_json(approx_top_k(left({column}, {_EXAMPLE_CHARACTERS + 1}), 3))"
    return f"json_array(left(any_value({column})::VARCHAR, {_EXAMPLE_CHARACTERS + 1}))"


def _shortened(examples: list[Any]) -> tuple[Any, ...]:
    return tuple(
        f"{value[:_EXAMPLE_CHARACTERS]}…" if isinstance(value, str) and len(value) > _EXAMPLE_CHARACTERS else value
        for value in dict.fromkeys(storable(examples))
        if value is not None
    )
