"""How this service opens DuckDB, writes names and text into SQL, and takes values out."""

import json
import os
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb

Database = duckdb.DuckDBPyConnection


def connect(*, memory_mb: int, spill: Path | None = None) -> Database:
    """An empty database that fetches no extension, sees no Python variable and keeps its clock in UTC."""
    database = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "enable_external_file_cache": False,
            "memory_limit": f"{memory_mb}MiB",
            "temp_directory": str(spill or ""),
            # Each thread needs memory of its own, so a large host must not bring all of its cores.
            "threads": max(1, min(os.cpu_count() or 1, memory_mb // 128)),
        }
    )
    return database.execute("SET GLOBAL TimeZone = 'UTC'; SET enable_progress_bar = false")


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: object) -> str:
    """For the places where SQL takes no parameter, such as a view or the target of COPY."""
    return "'" + str(text).replace("'", "''") + "'"


def for_json(column: str, type_: str) -> str:
    """The expression to hand to DuckDB's JSON functions for a column of this type."""
    match type_:
        case "FLOAT":
            return f"{column}::VARCHAR::DOUBLE"  # Or 0.1 would come out as 0.10000000149.
        case "JSON":
            return f"{column}::VARCHAR"  # It may nest deeper than its readers allow.
    return column


def from_json(written: str) -> Any:
    """A number that neither 64 bits nor a double holds exactly becomes text, so that no reader rounds it."""
    return json.loads(written, parse_int=_whole, parse_float=_fraction)


def _whole(digits: str) -> int | str:
    return number if -(2**63) <= (number := int(digits)) < 2**64 else digits


def _fraction(digits: str) -> float | str:
    return number if Decimal(repr(number := float(digits))) == Decimal(digits) else digits
