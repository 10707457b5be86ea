"""Chooses an algorithm by cross-validation."""

from pathlib import Path
from typing import Literal

import numpy as np

from treadle_contracts.cards.modelling import Algorithm, Candidate, ModelRecommendation
from treadle_tools.modelling.arguments import RecommendArguments
from treadle_tools.modelling.learning.cautions import check_examples
from treadle_tools.modelling.learning.examples import Array, Examples, read_examples
from treadle_tools.modelling.learning.pipelines import encoder, estimator, outputs
from treadle_tools.modelling.learning.scores import clearly_lower, rounded, squared_errors, standard_error
from treadle_tools.modelling.learning.splits import Split, folds, hold_out, too_uniform
from treadle_tools.modelling.outcomes import Warnings

MAX_ROWS = 5000
_MAX_WORK = 300_000
"""Rows times features times classes. It bounds the time that fifteen fits take."""
_SIMPLEST_FIRST: tuple[Algorithm, ...] = ("linear", "random_forest", "gradient_boosting")

Errors = dict[Algorithm | Literal["baseline"], list[Array]]
"""Of each row of each fold."""


def recommend(parquet: Path, asked: RecommendArguments, warnings: Warnings) -> ModelRecommendation:
    examples = read_examples(parquet, asked, MAX_ROWS, warnings)
    check_examples(*hold_out(examples), warnings)
    if len(some := _affordable(examples)) < len(examples):
        warnings.add("sampled", f"With so many columns or classes, the comparison used {len(some)} rows.")
    if len(splits := folds(some)) < 2:
        raise too_uniform(examples)
    errors = _cross_validate(splits)
    chosen, reason = _choice(errors)
    if not clearly_lower(np.concatenate(errors[chosen]), np.concatenate(errors["baseline"])):
        message = f"No candidate clearly beats the baseline. These columns say little about {examples.problem.target}."
        warnings.add("weak_model", message)
    power = 1 if examples.problem.classes else 0.5
    by_fold = {name: np.array([fold.mean() ** power for fold in each]) for name, each in errors.items()}
    candidates = [
        Candidate(algorithm=name, error=rounded(each.mean()), standard_error=rounded(standard_error(each)))
        for name, each in by_fold.items()
    ]
    return ModelRecommendation(
        problem=examples.problem,
        metric="brier" if examples.problem.classes else "rmse",
        folds=len(splits),
        candidates=tuple(sorted(candidates, key=lambda candidate: candidate.error)),
        recommended=chosen,
        reason=reason,
    )


def best_algorithm(examples: Examples) -> Algorithm:
    """The simplest, if there are too few rows to compare on."""
    splits = folds(_affordable(examples))
    return _choice(_cross_validate(splits))[0] if splits else "linear"


def _affordable(examples: Examples) -> Examples:
    work = len(examples.problem.features) * max(len(examples.problem.classes) - 1, 1)
    return examples.sample(min(MAX_ROWS, max(500, _MAX_WORK // work)))


def _cross_validate(splits: list[Split]) -> Errors:
    errors: Errors = {name: [] for name in _SIMPLEST_FIRST}
    errors["baseline"] = []
    for train, test in splits:
        encode = encoder(train.problem)
        known, unknown = encode.fit_transform(train.inputs), encode.transform(test.inputs)
        for name, found in errors.items():
            model = estimator(train, name).fit(known, train.target)
            found.append(squared_errors(test.target, outputs(model, unknown, train.problem)))
    return errors


def _choice(errors: Errors) -> tuple[Algorithm, str]:
    pooled = {name: np.concatenate(errors[name]) for name in _SIMPLEST_FIRST}
    best = min(pooled, key=lambda name: pooled[name].mean())
    if best == "linear":
        return best, "linear has the lowest error of the three, and is the simplest."
    if not clearly_lower(pooled[best], pooled["linear"]):
        return "linear", f"The lead of {best} is within chance, and linear is simpler and easier to explain."
    return best, f"{best} has the lowest error. It is clearly below linear's, which suggests curves or interactions."
