"""Writes CSV and Parquet, in a worker."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from treadle_contracts.downloads import FORMULA_START
from treadle_contracts.tools import ToolWarning
from treadle_tools.engine import identifier, literal
from treadle_tools.parquet import Field, open_rows


@dataclass(frozen=True)
class Written:
    rows: int
    warnings: tuple[ToolWarning, ...] = ()


def write_parquet(parquet: Path, target: Path, memory_mb: int) -> Written:
    with open_rows(parquet, target.parent, memory_mb) as rows:
        shutil.copyfile(parquet, target)
        return Written(rows.count)


def write_csv(parquet: Path, target: Path, memory_mb: int) -> Written:
    with open_rows(parquet, target.parent, memory_mb) as rows:
        counts = ", ".join(f"count(*) FILTER ({_like_formula(field)})" for field in rows.fields)
        risky = dict(zip(rows.fields, rows.one(f"SELECT {counts} FROM rows"), strict=True))
        cells = ", ".join(f"{_inert(f) if risky[f] else f.sql} AS {identifier(_header(f))}" for f in rows.fields)
        rows.all(f"COPY (SELECT {cells} FROM rows) TO {literal(target)} (FORMAT csv, HEADER)")
    if not (changed := sum(risky.values()) + sum(_header(field) != field.name for field in risky)):
        return Written(rows.count)
    message = (
        f"Cells that a spreadsheet could take for formulas now begin with an apostrophe: {changed:,}. "
        "Excel and Parquet exports keep such text as it is."
    )
    return Written(rows.count, (ToolWarning(code="escaped_cells", message=message),))


def _like_formula(field: Field) -> str:
    return "false" if field.continuous else f"regexp_matches(rows.{field.sql}::VARCHAR, {literal(FORMULA_START)})"


def _inert(field: Field) -> str:
    return f"CASE WHEN {_like_formula(field)} THEN '''' ELSE '' END || rows.{field.sql}::VARCHAR"


def _header(field: Field) -> str:
    return f"'{field.name}" if re.match(FORMULA_START, field.name) else field.name
