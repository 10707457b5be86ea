"""SHAP values, added up for each of the table's own columns.

The linear and tree explainers are exact, and run no code that numba would have to compile.
"""

from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import shap

from treadle_contracts.cards.modelling import (
    Contribution,
    Feature,
    Importance,
    RowExplanation,
    ShapExplanation,
    TrainingResults,
)
from treadle_contracts.tools import closest
from treadle_tools.engine import identifier
from treadle_tools.modelling.arguments import ExplainArguments
from treadle_tools.modelling.learning.examples import Array
from treadle_tools.modelling.learning.novelty import check_novelty
from treadle_tools.modelling.learning.pipelines import encoded_columns
from treadle_tools.modelling.learning.scores import rounded
from treadle_tools.modelling.learning.source import Source, input_names, inputs_sql, open_source, sampled
from treadle_tools.modelling.learning.storage import Model, load
from treadle_tools.modelling.outcomes import ModelDetails, Warnings
from treadle_tools.workers.bounds import Mistake

MAX_ROWS = 500
_MAX_VALUES = 5_000_000


def explain(
    parquet: Path, file: Path, details: ModelDetails, asked: ExplainArguments, warnings: Warnings
) -> ShapExplanation:
    results, features = details.results, details.results.problem.features
    with open_source(parquet) as source:
        source.require(features)
        if source.rows < (asked.row or 1):
            raise Mistake(f"The data has {source.rows} rows, so there is no row {asked.row or 1} to explain.")
        model = load(file, details)
        check_novelty(source, model, results.problem, warnings)
        classes = _classes(model, results)
        if asked.label is not None and asked.label not in classes:
            raise Mistake(f"The model has no class {asked.label[:100]}.", closest(asked.label, classes))
        most = min(MAX_ROWS, _MAX_VALUES // (len(model.means) * max(len(classes), 1)))
        inputs = source.database.execute(sampled(f"SELECT {inputs_sql(features)} FROM source", most)).df()
        row = _explain_row(source, model, results, asked.row, asked.label) if asked.row else None
    if len(inputs) < source.rows:
        warnings.add("sampled", f"The importances are those of a random {len(inputs)} of the {source.rows} rows.")

    values, _ = _shap_values(model, results, inputs)
    importances = [
        _importance(feature, inputs[names[0]], values[:, place], classes, asked.label)
        for place, (feature, names) in enumerate(zip(features, input_names(features), strict=True))
    ]
    return ShapExplanation(
        model_id=results.model_id,
        target=results.problem.target,
        unit=_unit(results, classes),
        rows=len(inputs),
        importances=tuple(sorted(importances, key=lambda each: -each.importance)),
        row=row,
    )


def _shap_values(model: Model, results: TrainingResults, inputs: pd.DataFrame) -> tuple[Array, Array]:
    """By row, feature and class, and the base value of each class. A regression counts as one class."""
    encode, estimator = model.pipeline["encode"], model.pipeline["model"]
    if results.algorithm == "linear":
        explainer = shap.LinearExplainer(estimator, model.means[np.newaxis])
    else:
        explainer = shap.TreeExplainer(estimator)
    explained = explainer(encode.transform(inputs))
    values, base = _by_class(explained.values, 3, results), _by_class(explained.base_values, 2, results)
    return np.stack([values[:, each].sum(axis=1) for each in encoded_columns(encode, results.problem)], axis=1), base[0]


def _by_class(values: Array, dimensions: int, results: TrainingResults) -> Array:
    """Of two classes, the log-odds are given only for the second. Those of the first are their negative."""
    if values.ndim == dimensions:
        return values
    return np.stack([-values, values] if results.problem.classes else [values], axis=-1)


def _importance(feature: Feature, cells: pd.Series, values: Array, classes: list[str], label: str | None) -> Importance:
    """With no label, of more than two classes it describes the one that it moves most."""
    sizes = np.abs(values).mean(axis=0)
    place = classes.index(label) if label is not None else 1 if len(classes) == 2 else int(sizes.argmax())
    found = Importance(
        column=feature.column,
        importance=rounded(sizes.mean() if label is None else sizes[place]),
        toward=classes[place] if classes else None,
    )
    effects = pd.Series(values[:, place], index=cells.index)
    if feature.kind == "category":
        means = effects.groupby(cells).mean()
        ends = {"highest": means.idxmax()[:100], "lowest": means.idxmin()[:100]}
        return found.model_copy(update=ends if means.nunique() > 1 else {})
    if cells.nunique() < 2 or effects[cells.notna()].nunique() < 2:
        return found.model_copy(update={"direction": None if found.importance else "none"})
    trend = cells.corr(effects, method="spearman")
    return found.model_copy(update={"direction": "rises" if trend > 0.5 else "falls" if trend < -0.5 else "mixed"})


def _explain_row(source: Source, model: Model, results: TrainingResults, row: int, label: str | None) -> RowExplanation:
    features, classes, rest = (
        results.problem.features,
        _classes(model, results),
        f"FROM source LIMIT 1 OFFSET {row - 1}",
    )
    inputs = source.database.execute(f"SELECT {inputs_sql(features)} {rest}").df()
    as_text = ", ".join(f"left({identifier(feature.column)}::VARCHAR, 100)" for feature in features)
    [cells] = source.database.execute(f"SELECT {as_text} {rest}").fetchall()

    [predicted] = model.pipeline.predict(inputs)
    prediction = results.problem.classes[predicted] if classes else float(predicted)
    toward = (str(prediction) if label is None else label) if classes else None
    place = 0 if toward is None else classes.index(toward)
    method = {"target": "predict", "probability": "predict_proba"}.get(_unit(results, classes), "decision_function")
    [output] = _by_class(getattr(model.pipeline, method)(inputs), 2, results)
    [values], base = _shap_values(model, results, inputs)
    contributions = [
        Contribution(column=feature.column, value=cell, contribution=value)
        for feature, cell, value in zip(features, cells, values[:, place], strict=True)
    ]
    return RowExplanation(
        row=row,
        prediction=prediction,
        toward=toward,
        base=base[place],
        contributions=tuple(sorted(contributions, key=lambda each: -abs(each.contribution))),
        output=output[place],
    )


def _classes(model: Model, results: TrainingResults) -> list[str]:
    """Those that it was trained on."""
    return [results.problem.classes[each] for each in model.pipeline.classes_] if results.problem.classes else []


def _unit(results: TrainingResults, classes: list[str]) -> Literal["target", "probability", "log_odds", "class_score"]:
    if not classes:
        return "target"
    if results.algorithm == "random_forest":
        return "probability"
    return "log_odds" if len(classes) == 2 else "class_score"
