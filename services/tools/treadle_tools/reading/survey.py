"""Measures which spellings a column of `cells` fits. A sample only suggests them; every cell is then checked."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from treadle_contracts.datasets import ReadOptions
from treadle_tools.engine import Database, literal
from treadle_tools.reading.spellings import LIMIT, MISSING, Spelling, spellings, symbol_of

_SAMPLE_CELLS = 1000
_FEW_VALUES = 100
_MISSING = f"[{', '.join(map(literal, MISSING))}]"
_BROADEST_TYPE = {"boolean": "BOOLEAN", "number": "DOUBLE", "date": "TIMESTAMP", "instant": "TIMESTAMPTZ"}


@dataclass(frozen=True)
class Fit:
    spelling: Spelling
    type: str
    example: str
    """A cell that shows the spelling."""


@dataclass(frozen=True)
class Misfit:
    kind: str
    cells: int
    example: str


@dataclass(frozen=True)
class Survey:
    column: str
    name: str
    sample: tuple[str, ...]
    """Of a text column with few values, all of them."""
    markers: dict[str, int]
    """How often each word for a missing value occurs."""
    fits: tuple[Fit, ...] = ()
    """None for text, and two where rival spellings both fit."""
    disputed: str | None = None
    """A cell that those two read differently."""
    misfit: Misfit | None = None
    """What keeps a column of mostly numbers or dates from being one."""
    limits: Misfit | None = None
    """Its cells such as <0.005 or ND, if the rest are mostly numbers."""
    exact: bool = False
    """The file stored it as numbers."""


def survey(database: Database, options: ReadOptions, exact: Mapping[str, str], column: str, name: str) -> Survey:
    """The upload's options, and the decimal marks in `exact`, rule out their rivals."""
    chosen = [choice for choice in (exact.get(column, options.decimal), options.date_order) if choice]
    short = f"SELECT {column} AS v, count(*) FROM cells WHERE strlen(v) < 8 GROUP BY v"
    markers = dict(database.execute(f"FROM ({short}) WHERE list_contains({_MISSING}, lower(v))").fetchall())
    unmarked = "".join(f" AND v <> {literal(marker)}" for marker in markers)
    values = f"(SELECT {column} AS v FROM cells WHERE v IS NOT NULL{unmarked})"
    probe = _Probe(database, values)
    sample = probe.cells(f"FROM {values} LIMIT {_SAMPLE_CELLS}")
    misfits: list[Misfit] = []
    for rivals in spellings(symbol_of(sample)):
        allowed = [rival for rival in rivals if rival.choice in chosen] or rivals
        found = [probe.check(spelling) for spelling in allowed if _suggested(spelling, sample)]
        if fits := tuple(fit for fit in found if isinstance(fit, Fit)):
            disputed = probe.disputed(*(fit.spelling for fit in fits)) if len(fits) > 1 else None
            return Survey(column, name, sample, markers, fits, disputed, exact=column in exact)
        misfits += [misfit for misfit in found if isinstance(misfit, Misfit)]
    limits = probe.limits() if _is_measured(sample) else None
    if len(set(sample)) <= _FEW_VALUES:
        sample = probe.cells(f"SELECT DISTINCT v FROM {values} ORDER BY v LIMIT {_SAMPLE_CELLS}")
    misfit = min(misfits, key=lambda misfit: misfit.cells, default=None)
    return Survey(column, name, sample, markers, misfit=misfit, limits=limits)


def _is_measured(sample: tuple[str, ...]) -> bool:
    figure = re.compile(rf"{LIMIT}|-?[.,]?\d[\d.,]*")
    return sum(bool(figure.fullmatch(cell)) for cell in sample) * 2 > len(sample)


def _suggested(spelling: Spelling, sample: tuple[str, ...]) -> bool:
    """Plain spellings are a shortcut, worth a pass only if they may fit. The others also find the odd cell out."""
    pattern = re.compile(spelling.pattern, re.ASCII)
    matching = sum(count for cell, count in Counter(sample).items() if pattern.fullmatch(cell))
    is_shortcut = spelling.kind in ("number", "date") and not spelling.macro
    return bool(sample) and (matching == len(sample) if is_shortcut else matching * 2 >= len(sample))


@dataclass(frozen=True)
class _Probe:
    database: Database
    values: str

    def cells(self, statement: str) -> tuple[str, ...]:
        return tuple(cell for (cell,) in self.database.execute(statement).fetchall())

    def check(self, spelling: Spelling) -> Fit | Misfit:
        [(misfits, odd, example, *measures)] = self.database.execute(
            f"""
            SELECT sum(n) FILTER (NOT fits), min(v) FILTER (NOT fits), arg_max(v, (v <> plain::VARCHAR, strlen(v), v)),
                {_MEASURES[spelling.kind]}
            FROM (
                SELECT v, n, {spelling.macro}(v) AS plain, try_cast(plain AS {_BROADEST_TYPE[spelling.kind]}) AS value,
                    regexp_full_match(v, $pattern) AND value IS NOT NULL AS fits
                FROM (SELECT v, count(*) AS n FROM {self.values} GROUP BY v)
            )""",
            {"pattern": spelling.pattern},
        ).fetchall()
        if misfits:
            return Misfit(spelling.kind, misfits, odd)
        if type_ := (_number_type(*measures) if spelling.kind == "number" else measures[0]):
            return Fit(spelling, type_, example)
        return Misfit("number of at most 38 digits", 1, example)

    def limits(self) -> Misfit | None:
        [(cells, example)] = self.database.execute(
            f"SELECT count(*), min(v) FROM {self.values} WHERE regexp_full_match(v, $pattern)",
            {"pattern": LIMIT},
        ).fetchall()
        return Misfit("number", cells, example) if cells else None

    def disputed(self, one: Spelling, other: Spelling) -> str | None:
        differ = f"{one.macro}(v) <> {other.macro}(v)"
        return self.cells(f"SELECT min(v) FROM (SELECT DISTINCT v FROM {self.values}) WHERE {differ}")[0]


_MEASURES = {
    "boolean": "'BOOLEAN'",
    "instant": "'TIMESTAMPTZ'",
    "date": "if(bool_or(contains(v, ':')), 'TIMESTAMP', 'DATE')",
    "number": """
        bool_or(contains(lower(plain), 'e') OR NOT isfinite(value)),
        bool_and(strlen(plain) < 19 OR try_cast(plain AS BIGINT) IS NOT NULL),
        max(strlen(ltrim(split_part(plain, '.', 1), '+-'))),
        max(strlen(split_part(plain, '.', 2)))""",
}


def _number_type(scientific: bool, within_64_bits: bool, whole_digits: int, decimals: int) -> str | None:
    """The plainest type that rounds no whole part, if there is one."""
    if scientific or (decimals and whole_digits <= 15):
        return "DOUBLE"
    if within_64_bits and not decimals:
        return "BIGINT"
    return f"DECIMAL(38, {decimals})" if whole_digits + decimals <= 38 else None
