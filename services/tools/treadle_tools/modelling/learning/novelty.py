"""Values that a model is given and was never trained on."""

from treadle_contracts.cards.modelling import Problem
from treadle_tools.modelling.learning.source import Source, input_names, inputs_of
from treadle_tools.modelling.learning.storage import Model
from treadle_tools.modelling.outcomes import Warnings, listed


def check_novelty(source: Source, model: Model, problem: Problem, warnings: Warnings) -> None:
    steps, unseen, gaps = model.pipeline["encode"].named_transformers_, [], []
    for feature, (name, *_) in zip(problem.features, input_names(problem.features), strict=True):
        value = next(iter(inputs_of(feature)))
        if feature.kind == "category":
            [(rows, example)] = source.database.execute(
                f"SELECT count(*), min(left({value}, 40)) FROM source WHERE {value} NOT IN (SELECT unnest($known))",
                {"known": steps[name].categories_[0].tolist()},
            ).fetchall()
            if rows:
                unseen.append(f"{feature.column} ({rows} rows, such as {example!r})")
        elif not len(steps[name][0].indicator_.features_) and (rows := source.count(f"{value} IS NULL")):
            gaps.append(f"{feature.column} ({rows} rows)")
    if unseen:
        message = f"The model never saw some values of {listed(unseen)}. Predictions for those rows are less sure."
        warnings.add("unseen_categories", message)
    if gaps:
        message = f"Values are missing in {listed(gaps)}, and none were in training. The training median stands in."
        warnings.add("data_quality", message)
