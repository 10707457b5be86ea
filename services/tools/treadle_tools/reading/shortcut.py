"""Converts a long and regular file in one pass, without holding its cells.

The first rows are surveyed and typed as any table is. The pass then fails on whatever a survey of every row might have
judged otherwise, and the caller takes that longer way. So it changes the time, and never the table.
"""

from collections.abc import Callable, Sequence, Set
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
    # A column that has said "no value" in one word, and no other way, is held to it. Others may use any word yet seen.
    sole = {each.column for each in sampled if len(each.markers) == 1} - _with_nulls(database).keys()
    markers = dict.fromkeys((marker for each in sampled for marker in each.markers), 0)
    expected = [each if each.column in sole else replace(each, markers=markers) for each in sampled]
    plan = typed_columns(expected, body.layout.separator, Notes())
    sole &= {typed.survey.column for typed in plan if typed.missing}

    copy = copy_statement(database, _strict(body, plan, sole), parquet, sized_like="cells")
    [(rows,)] = database.execute(copy).fetchall()
    columns = ", ".join(f"#{place} AS {typed.survey.column}" for place, typed in enumerate(plan, 1))
    written = f"read_parquet({literal(parquet)}, hive_partitioning = false)"
    database.execute(f"DROP TABLE cells; CREATE VIEW cells AS SELECT {columns} FROM {written}")
    last = f"SELECT COLUMNS(*)::VARCHAR FROM (FROM cells LIMIT 1 OFFSET {rows - 1})"
    if may_be_margin(database.execute(last).fetchall()[0]):
        raise _Irregular
    note_blank_rows(database, body, notes)
    notes.extend(naming)

    # Text came through as it was, less the words for no value, so it can now be surveyed whole.
    surveys, removed = [], _removed(database, body, plan, sole)
    for typed, gone in zip(plan, removed, strict=True):
        whole = replace(typed.survey, markers={}) if typed.fit else survey(typed.survey.column, typed.survey.name)
        surveys.append(replace(whole, markers=whole.markers | gone))
    for guess, typed, gone in zip(plan, typed_columns(surveys, body.layout.separator, notes), removed, strict=True):
        if typed.fit != guess.fit or set(typed.missing) != set(gone):
            raise _Irregular


def _with_nulls(database: Database) -> dict[str, int]:
    """How many each column of `cells` has, if any."""
    [counts] = database.execute("SELECT count(*) - count(COLUMNS(*)) AS '\\0' FROM cells").fetchall()
    return {column: count for (column, *_), count in zip(database.description, counts, strict=True) if count}


def _removed(database: Database, body: Body, plan: Sequence[Typed], sole: Set[str]) -> list[dict[str, int]]:
    """How often each word became NULL in each column. To count in the pass, by sequences, would keep it to one core."""
    nulls = _with_nulls(database)
    words = [(typed.survey.column, word) for typed in plan if typed.survey.column in nulls for word in typed.missing]
    counts = {(column, word): nulls[column] for column, word in words}
    if mixed := [(column, word) for column, word in words if column not in sole]:
        tallies = ", ".join(f"count_if({column} = {literal(word)})" for column, word in mixed)
        counts.update(zip(mixed, database.execute(f"SELECT {tallies} FROM {body.scan()}").fetchall()[0], strict=True))
    return [
        {word: count for word in typed.missing if (count := counts.get((typed.survey.column, word)))} for typed in plan
    ]


def _strict(body: Body, plan: Sequence[Typed], sole: Set[str]) -> str:
    """Each step is a query of its own, so that nothing is computed twice for a cell."""
    header = zip(body.columns, body.layout.written, strict=True)
    unnamed = set(body.columns) - {typed.survey.column for typed in plan}
    odd_rows = [
        f"coalesce({', '.join(body.columns)}) IS NULL",
        " AND ".join(f"{column} = {literal(name)}" if name else f"{column} IS NULL" for column, name in header),
        *(f"{column} IS NOT NULL" for column in unnamed),
        *(f"{column} IS NULL" for column in sole),
    ]
    present = [f"{typed.present} AS {typed.survey.column}" for typed in plan]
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
