"""The four tools, which need the `ml` extra."""

from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from typing import Any

from treadle_contracts.cards.files import FileDownload
from treadle_contracts.cards.modelling import Predictions
from treadle_contracts.tools import Ok
from treadle_runtime.tools import Tool, ToolContext
from treadle_tools.modelling import work
from treadle_tools.modelling.arguments import ExplainArguments, PredictArguments, RecommendArguments, TrainArguments
from treadle_tools.modelling.summaries import of_explanation, of_recommendation, of_training
from treadle_tools.modelling.trained import MEDIA_TYPE, SUFFIX, TRAIN_MODEL, details_of, find_model
from treadle_tools.results import sample_of
from treadle_tools.sql.selector import Selector
from treadle_tools.workers.bounded import Bounded

_LIBRARIES = {"sklearn": "scikit-learn", "shap": "shap", "skops": "skops"}


def why_withheld() -> str | None:
    if absent := [package for module, package in _LIBRARIES.items() if find_spec(module) is None]:
        return f"It needs {', '.join(absent)}. Run `pip install 'treadle[ml]'`, and restart the tools service."
    return None


@dataclass(frozen=True)
class ModellingTools:
    selector: Selector
    analysis: Bounded

    def tools(self) -> tuple[Tool[Any], ...]:
        tool = partial(Tool[Any], idempotent=True, withheld=why_withheld())
        return (
            tool(
                name="recommend_model",
                description="Compare algorithms for predicting a column, by cross-validation.",
                arguments=RecommendArguments,
                run=self.recommend,
            ),
            tool(
                name=TRAIN_MODEL,
                description="Train and keep a model that predicts a column. Reports held-out scores and a baseline.",
                arguments=TrainArguments,
                run=self.train,
            ),
            tool(
                name="predict",
                description="Make a table of rows with a trained model's predictions.",
                arguments=PredictArguments,
                run=self.predict,
            ),
            tool(
                name="explain_model",
                description="Show which columns drive a trained model's predictions, and how (SHAP).",
                arguments=ExplainArguments,
                run=self.explain,
            ),
        )

    async def recommend(self, arguments: RecommendArguments, context: ToolContext) -> Ok:
        async with self.selector.selection(arguments.data, context) as data:
            context.display.progress("Comparing models")
            found, warnings = await self.analysis.run(partial(work.recommend, data.parquet, arguments))
        return Ok(data=of_recommendation(found), warnings=warnings, cards=(found.card(),))

    async def train(self, arguments: TrainArguments, context: ToolContext) -> Ok:
        catalog = self.selector.catalog
        async with self.selector.selection(arguments.data, context) as data, catalog.disk.scratch() as folder:
            context.display.progress("Training")
            details, warnings = await self.analysis.run(partial(work.train, data.parquet, arguments, folder / "model"))
            file = await catalog.keep_file(
                folder / "model",
                details.results.name + SUFFIX,
                MEDIA_TYPE,
                context,
                sources=data.sources,
                details=details.model_dump(mode="json"),
            )
        results = details_of(file).results
        return Ok(data=of_training(results), warnings=warnings, cards=(results.card(), FileDownload.of(file).card()))

    async def predict(self, arguments: PredictArguments, context: ToolContext) -> Ok:
        catalog = self.selector.catalog
        file, details = await find_model(catalog, arguments.model, context)
        async with (
            self.selector.selection(arguments.data, context) as data,
            catalog.open(file.content, context) as model,
            catalog.disk.scratch() as folder,
        ):
            context.display.progress("Predicting")
            result = folder / "predictions.parquet"
            added, warnings = await self.analysis.run(partial(work.predict, data.parquet, model, details, result))
            table = await catalog.keep_table(result, "predictions", context, sources=(file, *data.sources))
        context.warnings.extend((*warnings, *details.doubts))
        sample = await sample_of(self.selector, table, context)
        shown = Predictions(
            model_id=file.id,
            dataset_id=table.id,
            target=details.results.problem.target,
            rows=table.rows,
            new_columns=tuple(added),
            metrics=details.results.metrics,
        )
        return sample.model_copy(update={"data": {"model_id": file.id, "new_columns": added}, "cards": (shown.card(),)})

    async def explain(self, arguments: ExplainArguments, context: ToolContext) -> Ok:
        catalog = self.selector.catalog
        file, details = await find_model(catalog, arguments.model, context)
        async with (
            self.selector.selection(arguments.data, context) as data,
            catalog.open(file.content, context) as model,
        ):
            context.display.progress("Explaining")
            found, warnings = await self.analysis.run(partial(work.explain, data.parquet, model, details, arguments))
        return Ok(data=of_explanation(found), warnings=(*warnings, *details.doubts), cards=(found.card(),))
