"""The calls that workers run. The service imports this module to name them, so each imports its libraries late."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from treadle_contracts.cards.modelling import ModelRecommendation, ShapExplanation
from treadle_contracts.tools import ToolWarning
from treadle_tools.modelling.arguments import ExplainArguments, RecommendArguments, TrainArguments
from treadle_tools.modelling.outcomes import ModelDetails, Warnings

T = TypeVar("T")
Outcome = tuple[T, tuple[ToolWarning, ...]]


def recommend(parquet: Path, arguments: RecommendArguments) -> Outcome[ModelRecommendation]:
    from treadle_tools.modelling.learning import comparing

    return _outcome(lambda warnings: comparing.recommend(parquet, arguments, warnings))


def train(parquet: Path, arguments: TrainArguments, file: Path) -> Outcome[ModelDetails]:
    from treadle_tools.modelling.learning import training

    return _outcome(lambda warnings: training.train(parquet, arguments, file, warnings))


def predict(parquet: Path, file: Path, details: ModelDetails, result: Path) -> Outcome[list[str]]:
    from treadle_tools.modelling.learning import predicting

    return _outcome(lambda warnings: predicting.predict(parquet, file, details, result, warnings))


def explain(parquet: Path, file: Path, details: ModelDetails, arguments: ExplainArguments) -> Outcome[ShapExplanation]:
    from treadle_tools.modelling.learning import explaining

    return _outcome(lambda warnings: explaining.explain(parquet, file, details, arguments, warnings))


def _outcome(work: Callable[[Warnings], T]) -> Outcome[T]:
    from threadpoolctl import threadpool_limits

    warnings = Warnings()
    with threadpool_limits(1):  # OpenMP's threads spin while they wait, which starves the other workers.
        return work(warnings), tuple(warnings.given)
