"""Writes a query's rows as Parquet, in bounded memory."""

from pathlib import Path

import duckdb

from treadle_tools.engine import Database, literal

_ROW_GROUP_BYTES = 24 * 2**20


def write(database: Database, select: str, parquet: Path, *, sized_like: str) -> None:
    copy = copy_statement(database, select, parquet, sized_like=sized_like)
    try:
        database.execute(copy)
    except duckdb.OutOfMemoryException:
        # To keep the rows in order, threads hold what they have read until their turn. One thread need not.
        database.execute("SET threads = 1")
        database.execute(copy)


def copy_statement(database: Database, select: str, parquet: Path, *, sized_like: str) -> str:
    """A row group is held whole while it is written or read, so it is smaller if the rows of `sized_like` are wide."""
    row_bytes = "avg(list_sum([16 + coalesce(strlen(cell), 0) FOR cell IN [UNPACK(COLUMNS(*)::VARCHAR)]]))"
    [(width,)] = database.execute(f"SELECT coalesce({row_bytes}, 1) FROM (FROM {sized_like} LIMIT 500)").fetchall()
    rows = min(max(2048, int(_ROW_GROUP_BYTES / width)), 122_880)
    return f"COPY ({select}) TO {literal(parquet)} (FORMAT parquet, ROW_GROUP_SIZE {rows})"
