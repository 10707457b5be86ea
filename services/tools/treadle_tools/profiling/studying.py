"""Works out a dataset's intelligence. Every table is studied, so the work is bounded whatever the table's size."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import get_args

from treadle_contracts.datasets import StudyFailed, StudyTable, TableStudied
from treadle_contracts.intelligence import SIGNATURE_SIZE, ColumnInsight, Intelligence, QualityWarning, Role
from treadle_contracts.profiles import ColumnProfile
from treadle_runtime.executor import Job
from treadle_runtime.tools import Erred, Hinted
from treadle_tools.disk import Disk
from treadle_tools.engine import literal
from treadle_tools.parquet import Field, Rows, open_rows
from treadle_tools.profiling.measuring import profile
from treadle_tools.profiling.quality import quality_warnings
from treadle_tools.profiling.roles import role_of
from treadle_tools.profiling.summaries import suggestions, summary
from treadle_tools.workers.bounded import Bounded
from treadle_tools.workers.pool import WorkerFailed

MAX_COLUMNS = 100
SAMPLE_ROWS = 10_000
SAMPLED_FROM_CELLS = 5_000_000
MAX_KEYS = 8
KEY_ROWS = 1_000_000


@dataclass(frozen=True)
class Student:
    disk: Disk
    analysis: Bounded

    async def study(self, job: Job[StudyTable]) -> TableStudied | StudyFailed:
        async with self.disk.table(job.thread.tenant, job.work.table.parquet) as parquet, self.disk.scratch() as folder:
            try:
                found = await self.analysis.run(partial(study, parquet, folder, self.analysis.bounds.memory_mb))
            except (Erred, Hinted, WorkerFailed) as error:
                return StudyFailed(message=str(error))
        return TableStudied(intelligence=found)


def study(parquet: Path, scratch: Path, memory_mb: int) -> Intelligence:
    """For a worker."""
    with open_rows(parquet, scratch, memory_mb) as rows:
        fields, sample = rows.fields[:MAX_COLUMNS], parquet
        if rows.count > SAMPLE_ROWS or fields != rows.fields:
            _save_sample(rows, fields, sample := scratch / "sample.parquet")
        measured = profile(sample, scratch, memory_mb)
        roles = [role_of(column, measured.rows) for column in measured.columns]
        columns = list(zip(fields, measured.columns, roles, strict=True))
        likely = sorted((each for each in columns if _may_be_key(*each)), key=lambda each: each[2] != "identifier")
        keys = {field for field, _, _ in likely[:MAX_KEYS]}
        insights = tuple(
            _key(rows, field, column.name, role) if field in keys else _plain(column, role, measured.rows)
            for field, column, role in columns
        )
    whole = fields == rows.fields  # Rows that are alike in the first columns may differ in the rest.
    messages = [
        each.message
        for each in quality_warnings(measured if whole else measured.model_copy(update={"duplicate_rows": 0}))
    ]
    sampled = measured.rows if measured.rows < rows.count else None
    note = f" Counted in a sample of {sampled:,} rows." if sampled else ""
    warnings = [QualityWarning(code="data_quality", message=message + note) for message in messages]
    if not whole:
        message = f"Only the first {MAX_COLUMNS} of {len(rows.fields):,} columns were studied."
        warnings.append(QualityWarning(code="partly_studied", message=message))
    by_role = {wanted: [column for _, column, role in columns if role == wanted] for wanted in get_args(Role)}
    return Intelligence(
        columns=insights,
        warnings=tuple(warnings),
        suggestions=tuple(suggestions(by_role)),
        summary=summary(by_role, sampled=bool(sampled)),
        sampled_rows=sampled,
    )


def _save_sample(rows: Rows, fields: Sequence[Field], path: Path) -> None:
    first = f"SELECT {', '.join(field.sql for field in fields)} FROM rows LIMIT {SAMPLED_FROM_CELLS // len(fields)}"
    rows.all(f"COPY (FROM ({first}) USING SAMPLE reservoir({SAMPLE_ROWS} ROWS) REPEATABLE (1)) TO {literal(path)}")


def _may_be_key(field: Field, column: ColumnProfile, role: Role) -> bool:
    coded = role in {"category", "geographic"} and (field.kind == "text" or (field.whole and column.distinct > 2))
    return column.distinct > 1 and (role == "identifier" or coded)


def _plain(column: ColumnProfile, role: Role, rows: int) -> ColumnInsight:
    unique = 0 < column.distinct == rows - column.nulls
    return ColumnInsight(name=column.name, role=role, distinct=column.distinct, unique=unique)


def _key(rows: Rows, field: Field, name: str, role: Role) -> ColumnInsight:
    """Not from the sample, since samples of two tables have few keys in common.

    The hash is MD5, which no release of DuckDB can change, cut to the 53 bits that any reader of JSON keeps.
    """
    values = f"(SELECT {field.sql} AS v FROM rows LIMIT {KEY_ROWS})"
    distinct, most, signature = rows.one(f"""
        SELECT count(*), max(n), min(md5_number_lower(v::VARCHAR) >> 11, {SIGNATURE_SIZE})
        FROM (SELECT v, count(*) AS n FROM {values} WHERE v NOT NULL GROUP BY v)""")
    return ColumnInsight(name=name, role=role, distinct=distinct, unique=most == 1, signature=signature or ())
