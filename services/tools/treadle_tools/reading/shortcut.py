"""Converts a long and regular file in one pass, without holding its cells.

The first rows are surveyed and typed as any table is. The pass then fails on whatever a survey of every row might have
judged otherwise, and the caller takes that longer way. So it changes the time, and never the table.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import duckdb

from treadle_tools.engine import Database, identifier, literal
from treadle_tools.reading.body import Body
from treadle_tools.reading.cells import name_columns, note_blank_rows
from treadle_tools.reading.columns import Typed, typed_columns
from treadle_tools.reading.findings import Notes, Unreadable
from treadle_tools.reading.margins import may_be_margin
from treadle_tools.reading.survey import Survey
from treadle_tools.reading.writing import copy_statement

SAMPLE_ROWS = 4_000

Surveyor = Callable[[str, str], Survey]
"""Surveys a column of `cells`, given its name."""


class _Irregular(Exception):
    pass


def convert_regular(database: Database, body: Body, survey: Surveyor, parquet: Path, notes: Notes) -> bool:
    """If it answers False, it has left no trace in the database or the notes."""
    if body.lines <= SAMPLE_ROWS:
        return False
    found = Notes()
    database.begin()
    try:
        _convert(database, body, survey, parquet, found)
    except (_Irregular, Unreadable, duckdb.Error):
        return False
    finally:
        database.rollback()
    notes.extend(found)
    return True


def _convert(database: Database, body: Body, survey: Surveyor, parquet: Path, notes: Notes) -> None:
    database.execute(f"CREATE TABLE cells AS FROM {body.scan()} LIMIT {SAMPLE_ROWS}")
    naming = Notes()
    sampled = [survey(column, name) for column, name in name_columns(database, body.layout.header, naming).items()]
    # Any column may yet use a word for no value that some column has used.
    markers = dict.fromkeys((marker for each in sampled for marker in each.markers), 0)
    plan = typed_columns([replace(each, markers=markers) for each in sampled], body.layout.separator, Notes())

    tallies = [_tally(typed, marker) for typed in plan for marker in typed.missing]
    database.execute("".join(f"CREATE SEQUENCE {tally};" for tally in tallies))
    [(rows,)] = database.execute(copy_statement(database, _strict(body, plan), parquet, sized_like="cells")).fetchall()
    [counted] = database.execute(f"SELECT {''.join(f'nextval({literal(t)}) - 1, ' for t in tallies)} 0").fetchall()
    counts = dict(zip(tallies, counted, strict=False))

    columns = ", ".join(f"#{place} AS {typed.survey.column}" for place, typed in enumerate(plan, 1))
    written = f"read_parquet({literal(parquet)}, hive_partitioning = false)"
    database.execute(f"DROP TABLE cells; CREATE VIEW cells AS SELECT {columns} FROM {written}")
    last = f"SELECT COLUMNS(*)::VARCHAR FROM (FROM cells LIMIT 1 OFFSET {rows - 1})"
    if may_be_margin(database.execute(last).fetchall()[0]):
        raise _Irregular
    note_blank_rows(database, body, notes)
    notes.extend(naming)

    # Text came through as it was, less the words that were tallied, so it can now be surveyed whole.
    surveys, removed = [], []
    for typed in plan:
        removed.append({marker: count for marker in typed.missing if (count := counts[_tally(typed, marker)])})
        whole = replace(typed.survey, markers={}) if typed.fit else survey(typed.survey.column, typed.survey.name)
        surveys.append(replace(whole, markers=whole.markers | removed[-1]))
    for guess, typed, gone in zip(plan, typed_columns(surveys, body.layout.separator, notes), removed, strict=True):
        if typed.fit != guess.fit or set(typed.missing) != set(gone):
            raise _Irregular


def _strict(body: Body, plan: Sequence[Typed]) -> str:
    """Each step is a query of its own, so that nothing is computed twice for a cell."""
    header = zip(body.columns, body.layout.written, strict=True)
    unnamed = set(body.columns) - {typed.survey.column for typed in plan}
    odd_rows = [
        f"coalesce({', '.join(body.columns)}) IS NULL",
        " AND ".join(f"{column} = {literal(name)}" if name else f"{column} IS NULL" for column, name in header),
        *(f"{column} IS NOT NULL" for column in unnamed),
    ]
    present = [f"{_without_markers(typed)} AS {typed.survey.column}" for typed in plan]
    values = [f"{typed.value(typed.survey.column)} AS {typed.survey.column}_value" for typed in plan]
    checked = [
        f"if({'odd OR ' * (typed is plan[0])}{_misfit(typed)}, error('irregular'), {typed.survey.column}_value) "
        f"AS {identifier(typed.survey.name)}"
        for typed in plan
    ]
    return f"""
        SELECT {", ".join(checked)} FROM (
            SELECT *, {", ".join(values)} FROM (
                SELECT {" OR ".join(odd_rows)} AS odd, {", ".join(present)} FROM {body.scan()}
            )
        )"""


def _without_markers(typed: Typed) -> str:
    """A sequence counts each word as it is dropped, since COPY can return nothing but its number of rows."""
    column = typed.survey.column
    dropped = "".join(
        f"WHEN {column} = {literal(marker)} THEN if(nextval({literal(_tally(typed, marker))}) > 0, NULL, '') "
        for marker in typed.missing
    )
    return f"CASE {dropped} ELSE {column} END" if dropped else column


def _tally(typed: Typed, marker: str) -> str:
    return f"{typed.survey.column}_{marker.encode().hex()}"


def _misfit(typed: Typed) -> str:
    """True of a cell that the column's type and spelling would not have been chosen for."""
    cell, fit = typed.survey.column, typed.fit
    if not fit:
        return f"{cell} <> trim({cell})"
    if len(typed.survey.fits) > 1 or fit.type.startswith("DECIMAL"):
        raise _Irregular  # A later cell could change the choice without breaking it.
    value, plain = f"{cell}_value", f"{fit.spelling.macro}({cell})"
    misspelt = f"NOT regexp_full_match({cell}, {literal(fit.spelling.pattern)})"
    if fit.type == "BIGINT":  # A cast alone would take 007 and round 1.5.
        return f"{value}::VARCHAR <> {plain}" + f" OR {misspelt}" * bool(fit.spelling.macro)
    beyond = {"DOUBLE": f" OR abs({value}) >= 1e15", "DATE": f" OR contains({cell}, ':')"}.get(fit.type, "")
    return f"{misspelt} OR ({value} IS NULL AND {cell} IS NOT NULL){beyond}"
