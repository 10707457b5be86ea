"""The rows that a model learns from, read into memory."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treadle_contracts.cards.modelling import Feature, Problem
from treadle_tools.engine import identifier
from treadle_tools.modelling.arguments import RecommendArguments
from treadle_tools.modelling.learning.features import Measured, measure, task_of, why_left_out
from treadle_tools.modelling.learning.source import SEED, Source, inputs_of, inputs_sql, kind_of, open_source, sampled
from treadle_tools.modelling.outcomes import Warnings, listed
from treadle_tools.workers.bounds import Mistake

MIN_ROWS = 20
MAX_FEATURES = 500
MAX_CATEGORIES = 100
_MAX_CELLS = 10_000_000
"""Once categories are spread over a column each."""
_MEASURED_CELLS = 1_000_000
_CYCLE_CELLS = {"date": 20, "timestamp": 44}

Array = NDArray[Any]


@dataclass(frozen=True)
class Examples:
    problem: Problem
    target_type: str
    inputs: pd.DataFrame
    target: Array
    """A class is its place in `problem.classes`."""
    times: Array | None
    groups: Array | None

    def __len__(self) -> int:
        return len(self.target)

    def take(self, rows: Array) -> Self:
        times, groups = (None if each is None else each[rows] for each in (self.times, self.groups))
        return replace(self, inputs=self.inputs.iloc[rows], target=self.target[rows], times=times, groups=groups)

    def sample(self, rows: int) -> Self:
        return self.take(np.sort(np.random.default_rng(SEED).permutation(len(self))[:rows]))


def read_examples(parquet: Path, asked: RecommendArguments, most: int, warnings: Warnings) -> Examples:
    with open_source(parquet) as source:
        target = source.column(asked.target)
        split, side = _split_column(source, asked)
        usable, rows = _usable_rows(source, target, split, warnings)
        columns = _measure(source, usable, target, asked)
        if mixed := [name for name, column in columns.items() if column.numbers_as_text]:
            advice = "If they are measurements, decide in a SELECT what values such as <0.005 count as, and cast them."
            warnings.add("numbers_as_text", f"Mostly numbers, but taken as text: {listed(mixed)}. {advice}")
        task = task_of(columns.pop(target), asked.task)
        features, left_out = _choose(columns, source, asked, split)
        width = sum(_width(feature, columns[feature.column]) for feature in features)
        answer = f"source.{identifier(target)}::{'DOUBLE' if task == 'regression' else 'VARCHAR'}"
        select = f"SELECT {inputs_sql(features)}, {answer} AS answer, {side} AS side FROM source WHERE {usable}"
        # Sorted, so that the split does not depend on the order in which a SELECT happened to give its rows.
        frame = source.database.execute(f"{sampled(select, min(most, _MAX_CELLS // width))} ORDER BY ALL").df()

    if len(frame) < rows:
        warnings.add("sampled", f"A random {len(frame)} of the {rows} rows were used.")
    if left_out:
        reasons = listed(f"{name} ({why})" for name, why in left_out.items())
        warnings.add("left_out", f"Left out: {reasons}. To use an identifier after all, list it in `features`.")
    answers, sides = frame.pop("answer"), frame.pop("side").to_numpy()
    answers, classes = pd.factorize(answers, sort=True) if task == "classification" else (answers.to_numpy(), ())
    problem = Problem(
        target=target, task=task, classes=tuple(classes), features=features, left_out=left_out, rows=len(frame)
    )
    times, groups = sides if asked.split_by_time else None, pd.factorize(sides)[0] if asked.split_by_group else None
    return Examples(problem, source.types[target], frame, np.asarray(answers), times, groups)


def _split_column(source: Source, asked: RecommendArguments) -> tuple[str | None, str]:
    """Its name, and the SQL of the value by which rows are parted."""
    if asked.split_by_time and asked.split_by_group:
        raise Mistake("Give split_by_time or split_by_group, not both.")
    if asked.split_by_group:
        name = source.column(asked.split_by_group)
        return name, f"source.{identifier(name)}::VARCHAR"
    if not asked.split_by_time:
        return None, "0"
    name = source.column(asked.split_by_time)
    if (kind := kind_of(source.types[name])) in (None, "category"):
        raise Mistake(f"{name} is of type {source.types[name]}, and split_by_time needs a date or a number.")
    assert kind
    return name, next(iter(inputs_of(Feature(column=name, kind=kind))))


def _usable_rows(source: Source, target: str, split: str | None, warnings: Warnings) -> tuple[str, int]:
    needed = [name for name in (target, split) if name]
    usable = " AND ".join(
        f"{identifier(name)} IS NOT NULL"
        if kind_of(source.types[name]) != "number"
        else f"abs({identifier(name)}::DOUBLE) < 1e38"
        for name in needed
    )
    if (rows := source.count(usable)) < MIN_ROWS:
        raise Mistake(f"Only {rows} rows have a value for {' and '.join(needed)}. A model needs at least {MIN_ROWS}.")
    if rows < source.rows:
        warnings.add("data_quality", f"{source.rows - rows} rows with no {' or '.join(needed)} were left out.")
    return usable, rows


def _measure(source: Source, usable: str, target: str, asked: RecommendArguments) -> dict[str, Measured]:
    """The target in every row, since a sample can miss a rare class, and the others in a sample."""
    names = list(dict.fromkeys(map(source.column, asked.features))) or [n for n in source.types if n != target]
    if target in names:
        raise Mistake(f"{target} is the target, so it cannot be a feature too.")
    if not 0 < len(names) <= MAX_FEATURES:
        raise Mistake(f"A model takes 1 to {MAX_FEATURES} columns beside its target, not {len(names)}. Set `features`.")
    select = f"SELECT {', '.join(map(identifier, names))} FROM source WHERE {usable}"
    source.database.execute(f"CREATE TABLE sample AS {sampled(select, min(50_000, _MEASURED_CELLS // len(names)))}")
    columns = {name: measure(source.database, "sample", name, source.types[name]) for name in names}
    return columns | {target: measure(source.database, f"source WHERE {usable}", target, source.types[target])}


def _choose(
    columns: dict[str, Measured], source: Source, asked: RecommendArguments, split: str | None
) -> tuple[tuple[Feature, ...], dict[str, str]]:
    reasons = {name: why_left_out(each, source.rows, asked_for=bool(asked.features)) for name, each in columns.items()}
    if asked.split_by_group and split in reasons:
        reasons[split] = "the split's group"
    left_out = {name: why for name, why in reasons.items() if why}
    kinds = {name: kind_of(each.type) for name, each in columns.items() if name not in left_out}
    if not kinds:
        told = listed(f"{name} is {why}" for name, why in left_out.items())
        raise Mistake(f"No column is left to learn from: {told}. Add columns, or list the ones to use in `features`.")
    return tuple(Feature(column=name, kind=kind) for name, kind in kinds.items() if kind), left_out


def _width(feature: Feature, column: Measured) -> int:
    return min(column.distinct + 1, MAX_CATEGORIES) if feature.kind == "category" else _CYCLE_CELLS.get(feature.kind, 2)
