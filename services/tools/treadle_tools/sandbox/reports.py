"""What an analysis leaves for the service. The code could have written any of it, so none of it is trusted."""

import json
import shutil
import stat
from contextlib import suppress
from pathlib import Path
from typing import Annotated, TypeVar

import duckdb
from pydantic import Field, ValidationError

from treadle_contracts.values import Text, Value
from treadle_tools.engine import connect, literal
from treadle_tools.workers.bounds import Mistake

R = TypeVar("R", bound=Value)

RESULTS = "/run/results"
MAX_TABLES = 10
MAX_COLUMNS = 5000
_MAX_REPORT_BYTES = 2**20

Short = Annotated[Text, Field(max_length=10_000)]


class Failure(Value):
    message: Short
    table: Short | None = None
    """One that was asked for, and does not exist."""
    wanted: Short | None = None
    known: tuple[Short, ...] = Field((), max_length=5000)


class Report(Value):
    failure: Failure | None = None
    value: Short | None = None
    tables: tuple[Short, ...] = Field((), max_length=MAX_TABLES)
    """Their names. The first is in 0.parquet, and so on."""
    notes: tuple[Short, ...] = Field((), max_length=20)


def read_report(results: Path, report: type[R]) -> R | None:
    """Blocks."""
    with suppress(ValidationError):
        if _is_file(path := results / "report.json", _MAX_REPORT_BYTES):
            return report.model_validate_json(path.read_bytes())
    return None


def rewrite_table(left: Path, name: str, target: Path, *, max_bytes: int, memory_mb: int) -> None:
    """For a worker. Only Parquet that DuckDB has itself written goes into the catalog."""
    unreadable = f"The table {json.dumps(name[:100])} could not be read back. Save it with save(frame, name)."
    if not _is_file(left, max_bytes):
        raise Mistake(unreadable)
    copy = shutil.copyfile(left, target.with_suffix(".left"))
    scan = f"FROM read_parquet({literal(copy)}, hive_partitioning = false)"
    with connect(memory_mb=memory_mb) as database:
        try:
            if len(database.execute(f"DESCRIBE {scan}").fetchall()) > MAX_COLUMNS:
                raise Mistake(f"A table can have {MAX_COLUMNS:,} columns. Melt or transpose the result.")
            database.execute(f"COPY ({scan}) TO {literal(target)} (FORMAT parquet)")
        except duckdb.OutOfMemoryException:
            raise
        except duckdb.Error:
            raise Mistake(unreadable) from None


def _is_file(path: Path, max_bytes: int) -> bool:
    """Not a link or a pipe. The sandbox has ended, so that cannot change."""
    with suppress(FileNotFoundError, PermissionError):
        if stat.S_ISREG((status := path.lstat()).st_mode) and status.st_size <= max_bytes:
            path.chmod(0o600)
            return True
    return False
