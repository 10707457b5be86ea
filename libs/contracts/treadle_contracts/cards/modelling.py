"""The cards of the tools that compare, train and explain models."""

from typing import Literal

from treadle_contracts.cards.base import CardData
from treadle_contracts.values import Value

Task = Literal["classification", "regression"]
Algorithm = Literal["linear", "random_forest", "gradient_boosting"]
FeatureKind = Literal["number", "category", "date", "timestamp"]


class Feature(Value):
    column: str
    kind: FeatureKind


class Problem(Value):
    """What is predicted, and from what."""

    target: str
    task: Task
    classes: tuple[str, ...] = ()
    features: tuple[Feature, ...]
    left_out: dict[str, str]
    """Why, by column."""
    rows: int
    """Those that were used: a sample, if the table is large."""


class Candidate(Value):
    algorithm: Algorithm | Literal["baseline"]
    error: float
    """The mean over the folds. Lower is better."""
    standard_error: float


class ModelRecommendation(CardData):
    card_type = "model_recommendation"

    problem: Problem
    metric: Literal["brier", "rmse"]
    folds: int
    candidates: tuple[Candidate, ...]
    recommended: Algorithm
    reason: str


class Metric(Value):
    name: Literal["accuracy", "balanced_accuracy", "f1_macro", "roc_auc", "brier", "rmse", "mae", "r2"]
    model: float
    baseline: float


class TrainingResults(CardData):
    card_type = "training_results"

    model_id: str = ""
    """Of the file that holds it."""
    name: str
    algorithm: Algorithm
    problem: Problem
    split: str
    training_rows: int
    test_rows: int
    metrics: tuple[Metric, ...]
    """On the test rows."""
    beats_baseline: bool
    confusion: tuple[tuple[int, ...], ...] = ()
    """A row for each true class and a column for each predicted one, in the order of `problem.classes`."""


class Predictions(CardData):
    card_type = "predictions"

    model_id: str
    dataset_id: str
    target: str
    rows: int
    new_columns: tuple[str, ...]
    """The prediction, then the probability of each class."""
    metrics: tuple[Metric, ...]
    """From training, on its test rows: how far the predictions can be trusted."""


class Importance(Value):
    column: str
    importance: float
    """The mean size of its SHAP values."""
    direction: Literal["rises", "falls", "mixed", "none"] | None = None
    """What the output does as a number or a date grows."""
    highest: str | None = None
    """The category that raises the output most."""
    lowest: str | None = None
    toward: str | None = None
    """The class whose output is meant."""


class Contribution(Value):
    column: str
    value: str | None
    contribution: float


class RowExplanation(Value):
    """`base` and the contributions add up to `output`."""

    row: int
    prediction: str | float
    toward: str | None = None
    base: float
    contributions: tuple[Contribution, ...]
    output: float


class ShapExplanation(CardData):
    card_type = "shap_explanation"

    model_id: str
    target: str
    unit: Literal["target", "probability", "log_odds", "class_score"]
    rows: int
    importances: tuple[Importance, ...]
    row: RowExplanation | None = None
