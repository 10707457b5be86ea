"""Each card as a tool's `data`, cut down to what a chat model has room to read."""

from treadle_contracts.cards.modelling import ModelRecommendation, Problem, ShapExplanation, TrainingResults
from treadle_contracts.values import Json
from treadle_tools.modelling.outcomes import listed

_MOST = 20


def of_recommendation(found: ModelRecommendation) -> Json:
    return found.model_dump(exclude={"problem"}) | _of_problem(found.problem)


def of_training(results: TrainingResults) -> Json:
    metrics = {each.name: {"model": each.model, "baseline": each.baseline} for each in results.metrics}
    told = results.model_dump(exclude={"problem", "confusion"})
    return told | {"metrics": metrics} | _of_problem(results.problem)


def of_explanation(found: ShapExplanation) -> Json:
    told = found.model_dump(exclude_none=True)
    if rest := found.importances[_MOST:]:
        told |= {"importances": told["importances"][:_MOST], "other_columns": len(rest)}
        if found.row:
            others = sum(each.contribution for each in found.row.contributions[_MOST:])
            told["row"] |= {"contributions": told["row"]["contributions"][:_MOST], "other_contributions": others}
    return told


def _of_problem(problem: Problem) -> Json:
    features = listed((feature.column for feature in problem.features), 2 * _MOST)
    return problem.model_dump(include={"target", "task", "classes", "rows"}) | {"features": features}
