"""One pipeline from a table's inputs to a prediction. All that it learns, it learns from the rows given to `fit`."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from treadle_contracts.cards.modelling import Algorithm, Problem
from treadle_tools.modelling.learning.examples import MAX_CATEGORIES, Array, Examples
from treadle_tools.modelling.learning.source import SEED, input_names, inputs_of

_ROWS_PER_TREE = 10_000


def fit(examples: Examples, algorithm: Algorithm) -> Pipeline:
    steps = [("encode", encoder(examples.problem)), ("model", estimator(examples, algorithm))]
    return Pipeline(steps).fit(examples.inputs, examples.target)


def encoder(problem: Problem) -> ColumnTransformer:
    """A step for each input, under its name, so that each encoded column can be traced to the table's."""
    steps = [
        (name, _categories() if is_category else _numbers(), [name])
        for feature, names in zip(problem.features, input_names(problem.features), strict=True)
        for name, is_category in zip(names, inputs_of(feature).values(), strict=True)
    ]
    return ColumnTransformer(steps)


def estimator(examples: Examples, algorithm: Algorithm | Literal["baseline"]) -> Any:
    classifies, rows = bool(examples.problem.classes), len(examples)
    match algorithm:
        case "baseline":
            return DummyClassifier() if classifies else DummyRegressor()
        case "linear":
            return LogisticRegression(max_iter=1000) if classifies else RidgeCV(np.logspace(-3, 4, 15))
        case "random_forest":
            # Bounded trees keep the file small, and SHAP quick.
            return (RandomForestClassifier if classifies else RandomForestRegressor)(
                n_estimators=60,
                max_features=0.5,
                max_leaf_nodes=256,
                min_samples_leaf=2,
                max_samples=_ROWS_PER_TREE if rows > _ROWS_PER_TREE else None,
                random_state=SEED,
            )
        case "gradient_boosting":
            # Early stopping makes a stratified split of its own, which a class of one row would break.
            return (HistGradientBoostingClassifier if classifies else HistGradientBoostingRegressor)(
                max_leaf_nodes=int(np.clip(rows // 200, 4, 31)),
                min_samples_leaf=int(np.clip(rows // 20, 2, 20)),
                l2_regularization=1,
                early_stopping=False,
                random_state=SEED,
            )


def outputs(model: Any, inputs: pd.DataFrame | Array, problem: Problem) -> Array:
    """Numbers, or the probability of each class. That of a class that it never saw is 0."""
    if not problem.classes:
        return np.asarray(model.predict(inputs))
    probabilities = np.zeros((len(inputs), len(problem.classes)))
    probabilities[:, model.classes_] = model.predict_proba(inputs)
    return probabilities


def encoded_columns(encode: ColumnTransformer, problem: Problem) -> list[slice]:
    """Where each feature lies in the encoder's output."""
    places = encode.output_indices_
    return [slice(places[names[0]].start, places[names[-1]].stop) for names in input_names(problem.features)]


def _numbers() -> Pipeline:
    return make_pipeline(
        SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True), StandardScaler()
    )


def _categories() -> OneHotEncoder:
    return OneHotEncoder(max_categories=MAX_CATEGORIES, handle_unknown="infrequent_if_exist", sparse_output=False)
