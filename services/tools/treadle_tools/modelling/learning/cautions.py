"""Reasons to trust a model's scores less than they suggest."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from treadle_tools.modelling.learning.examples import Examples
from treadle_tools.modelling.learning.pipelines import encoded_columns, encoder, estimator, outputs
from treadle_tools.modelling.learning.scores import squared_errors
from treadle_tools.modelling.learning.source import SEED
from treadle_tools.modelling.outcomes import Warnings, listed

_FEW_ROWS = 100
_PROBE_ROWS = 5000


def check_examples(train: Examples, test: Examples, warnings: Warnings) -> None:
    problem = train.problem
    if problem.rows < _FEW_ROWS:
        warnings.add("small_sample", f"With only {problem.rows} rows, the scores could be far off on new data.")
    if problem.classes:
        _check_classes(train, test, warnings)
    if copies := _copies(train, test):
        warnings.add(
            "duplicates",
            f"{copies} of the {len(test)} test rows equal a training row in every feature and the target. If they are "
            "copies, the scores are too good: use SELECT DISTINCT, or split_by_group.",
        )
    if leaks := _giveaways(train.sample(_PROBE_ROWS), test.sample(_PROBE_ROWS)):
        warnings.add(
            "leakage",
            f"{problem.target} follows almost exactly from one column alone: {listed(leaks)}. If that is not known "
            "when a prediction is needed, leave it out.",
        )


def _check_classes(train: Examples, test: Examples, warnings: Warnings) -> None:
    classes = np.array(train.problem.classes)
    trained, tested = (np.bincount(part.target, minlength=len(classes)) for part in (train, test))
    counts = trained + tested
    if counts.max() > 4 * counts.min():
        warnings.add(
            "imbalance",
            f"The class {classes[counts.argmin()]} has {counts.min()} rows and {classes[counts.argmax()]} has "
            f"{counts.max()}. Accuracy flatters such a model: judge it by balanced_accuracy and roc_auc.",
        )
    for side, found in (("training", trained), ("test", tested)):
        if not found.all():
            warnings.add("small_sample", f"No {side} row has these classes: {listed(classes[found == 0])}.")


def _copies(train: Examples, test: Examples) -> int:
    """Fewer than one in a hundred cannot move a score, and count as none."""
    seen, tested = (
        pd.util.hash_pandas_object(part.inputs.assign(answer=part.target), index=False) for part in (train, test)
    )
    copies = int(tested.isin(seen).sum())
    return copies if copies >= len(test) / 100 else 0


def _giveaways(train: Examples, test: Examples) -> list[str]:
    """The columns from which one small tree removes 98% of the baseline's error."""
    problem, encode = train.problem, encoder(train.problem)
    known, unknown = encode.fit_transform(train.inputs), encode.transform(test.inputs)
    tree = (DecisionTreeClassifier if problem.classes else DecisionTreeRegressor)(max_leaf_nodes=128, random_state=SEED)

    def error(model: Any, columns: slice) -> float:
        fitted = model.fit(known[:, columns], train.target)
        return float(squared_errors(test.target, outputs(fitted, unknown[:, columns], problem)).mean())

    bar = 0.02 * error(estimator(train, "baseline"), slice(None))
    places = zip(problem.features, encoded_columns(encode, problem), strict=True)
    return [feature.column for feature, columns in places if error(tree, columns) < bar]
