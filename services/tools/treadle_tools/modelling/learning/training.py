"""Fits a model on one part of a table, and scores it on the other."""

from pathlib import Path

import sklearn
from sklearn.metrics import confusion_matrix

from treadle_contracts.cards.modelling import Metric, TrainingResults
from treadle_tools.modelling.arguments import TrainArguments
from treadle_tools.modelling.learning.cautions import check_examples
from treadle_tools.modelling.learning.comparing import best_algorithm
from treadle_tools.modelling.learning.examples import read_examples
from treadle_tools.modelling.learning.pipelines import estimator, fit, outputs
from treadle_tools.modelling.learning.scores import clearly_lower, rounded, scores, squared_errors
from treadle_tools.modelling.learning.splits import hold_out
from treadle_tools.modelling.learning.storage import save
from treadle_tools.modelling.outcomes import ModelDetails, Warnings

MAX_ROWS = 100_000


def train(parquet: Path, asked: TrainArguments, file: Path, warnings: Warnings) -> ModelDetails:
    examples = read_examples(parquet, asked, MAX_ROWS, warnings)
    problem, (known, test) = examples.problem, hold_out(examples)
    check_examples(known, test, warnings)
    algorithm = asked.algorithm or best_algorithm(known)
    pipeline = fit(known, algorithm)
    save(pipeline, known, file)

    predicted = outputs(pipeline, test.inputs, problem)
    guessed = outputs(estimator(known, "baseline").fit(known.inputs, known.target), test.inputs, problem)
    errors, baseline_errors = squared_errors(test.target, predicted), squared_errors(test.target, guessed)
    if not (beats := clearly_lower(errors, baseline_errors)):
        message = "On the test rows the model does not clearly beat a baseline that ignores every column."
        warnings.add("weak_model", f"{message} Do not rely on it.")
    if errors.mean() < baseline_errors.mean() / 1000 and not any(each.code == "leakage" for each in warnings.given):
        warnings.add("leakage", f"The model is almost perfect. Check that {problem.target} is not made of its columns.")

    baseline, labels = scores(test.target, guessed), range(len(problem.classes))
    results = TrainingResults(
        name=asked.name or f"{problem.target[:80]}_model",
        algorithm=algorithm,
        problem=problem,
        split=_split_in_words(asked),
        training_rows=len(known),
        test_rows=len(test),
        metrics=tuple(
            Metric.model_validate({"name": name, "model": rounded(score), "baseline": rounded(baseline[name])})
            for name, score in scores(test.target, predicted).items()
        ),
        beats_baseline=beats,
        confusion=confusion_matrix(test.target, predicted.argmax(axis=1), labels=labels).tolist() if labels else (),
    )
    return ModelDetails(
        results=results,
        target_type=examples.target_type,
        scikit_learn=sklearn.__version__,
        warnings=tuple(warnings.given),
    )


def _split_in_words(asked: TrainArguments) -> str:
    if asked.split_by_time:
        return f"the latest by {asked.split_by_time}"
    return f"whole groups by {asked.split_by_group}" if asked.split_by_group else "random"
