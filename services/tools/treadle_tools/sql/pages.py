"""Reads a run of a Parquet file's rows, in a worker."""

from collections.abc import Sequence
from pathlib import Path

from treadle_contracts.datasets import Column
from treadle_contracts.values import Json, storable
from treadle_tools.engine import connect, for_json, from_json, literal

PAGE_BYTES = 4 * 2**20


def read_page(parquet: Path, columns: Sequence[Column], start: int, limit: int, memory_mb: int) -> list[Json]:
    """It ends early with the row that passes `PAGE_BYTES`."""
    names, rows, room = [column.name for column in columns], list[Json](), PAGE_BYTES
    cells = ", ".join(for_json(f"#{place}", column.type) for place, column in enumerate(columns, 1))
    page = f"FROM read_parquet({literal(parquet)}, hive_partitioning = false) LIMIT {limit} OFFSET {start}"
    with connect(memory_mb=memory_mb) as database:
        database.execute(f"SELECT json_array({cells}) FROM ({page})")
        while room > 0 and (row := database.fetchone()):
            rows.append(dict(zip(names, storable(from_json(row[0])), strict=True)))
            room -= len(row[0]) + sum(map(len, names))
    return rows
