"""How good predictions are."""

import numpy as np
from sklearn import metrics

from treadle_tools.modelling.learning.examples import Array


def squared_errors(truth: Array, outputs: Array) -> Array:
    """Of each row. For classes their mean is the Brier score, which, unlike accuracy, a rare class cannot flatter."""
    if outputs.ndim == 1:
        return np.asarray((outputs - truth) ** 2)
    return np.asarray(((outputs - np.eye(outputs.shape[1])[truth]) ** 2).sum(axis=1) / 2)


def clearly_lower(errors: Array, others: Array) -> bool:
    """By two standard errors of the rows' differences, so that luck on a few rows does not count."""
    gains = others - errors
    return bool(gains.mean() > 2 * standard_error(gains))


def standard_error(values: Array) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))


def scores(truth: Array, outputs: Array) -> dict[str, float]:
    error = squared_errors(truth, outputs).mean()
    if outputs.ndim == 1:
        return {"rmse": np.sqrt(error), "mae": np.abs(outputs - truth).mean(), "r2": metrics.r2_score(truth, outputs)}
    predicted, present = outputs.argmax(axis=1), np.unique(truth)
    found = {
        "accuracy": metrics.accuracy_score(truth, predicted),
        "balanced_accuracy": metrics.recall_score(truth, predicted, labels=present, average="macro"),
        "f1_macro": metrics.f1_score(truth, predicted, labels=present, average="macro", zero_division=0),
        "brier": error,
    }
    if len(present) > 1:
        found["roc_auc"] = np.mean([metrics.roc_auc_score(truth == each, outputs[:, each]) for each in present])
    return found


def rounded(value: float) -> float:
    return float(f"{value:.5g}")
