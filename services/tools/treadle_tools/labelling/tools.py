"""The two tools. To classify is to extract one field that has choices."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from treadle_contracts.cards.base import CardData
from treadle_contracts.cards.judgements import ClassificationResult, ExtractionResult
from treadle_contracts.datasets import Table
from treadle_contracts.documents import DocumentContents
from treadle_contracts.files import StoredFile
from treadle_contracts.tools import Ok, ToolWarning
from treadle_runtime.tools import Tool, ToolContext
from treadle_tools.labelling.arguments import ClassifyArguments, ExtractArguments, Material
from treadle_tools.labelling.batches import Form
from treadle_tools.labelling.documents import fetch_documents
from treadle_tools.labelling.fields import Cell, Wanted
from treadle_tools.labelling.filling import fill
from treadle_tools.labelling.tables import TEXT, Texts, read_passages, write_answers, write_documents
from treadle_tools.results import sample_of
from treadle_tools.sql.selector import Selector
from treadle_tools.workers.bounded import Bounded

_CLASSIFY = "Give each text the one label that fits it best, or null if none fits."
_EXTRACT = "Extract the fields from each text. Give null for what a text does not state, and never guess."


@dataclass(frozen=True)
class _Labelled:
    table: Table
    sample: Ok
    unanswered: int
    rows: dict[str, Counter[Cell]]
    """For each new column, how many rows were given each value."""

    def result(self, card: CardData) -> Ok:
        return self.sample.model_copy(update={"data": card.model_dump(exclude={"sample"}), "cards": (card.card(),)})


@dataclass(frozen=True)
class LabellingTools:
    selector: Selector
    analysis: Bounded

    def tools(self) -> tuple[Tool[Any], ...]:
        return (
            Tool(
                name="classify",
                description="Have a language model give each row or document one of the labels. Makes a table.",
                arguments=ClassifyArguments,
                run=self.classify,
                idempotent=True,
                uses_workspace=True,
            ),
            Tool(
                name="extract",
                description="Have a language model fill in typed fields from each row or document. Makes a table.",
                arguments=ExtractArguments,
                run=self.extract,
                idempotent=True,
                uses_workspace=True,
            ),
        )

    async def classify(self, arguments: ClassifyArguments, context: ToolContext) -> Ok:
        field = Wanted(name=arguments.into, choices=arguments.labels)
        done = await self._label(arguments, _CLASSIFY, [field], "classified", context)
        [(column, rows)] = done.rows.items()
        if rows[None]:
            message = f"No label fits {rows[None]} rows, which are NULL."
            context.warnings.append(ToolWarning(code="no_match", message=message))
        return done.result(
            ClassificationResult(
                dataset_id=done.table.id,
                column=column,
                rows=done.table.rows,
                unanswered=done.unanswered,
                counts={label: rows[label] for label in arguments.labels},
                sample=done.sample.rows,
            )
        )

    async def extract(self, arguments: ExtractArguments, context: ToolContext) -> Ok:
        done = await self._label(arguments, _EXTRACT, arguments.fields, "extracted", context)
        filled = {column: rows.total() - rows[None] for column, rows in done.rows.items()}
        if empty := [column for column, rows in filled.items() if not rows]:
            context.warnings.append(ToolWarning(code="no_match", message=f"No text states {', '.join(empty)}."))
        return done.result(
            ExtractionResult(
                dataset_id=done.table.id,
                rows=done.table.rows,
                unanswered=done.unanswered,
                filled=filled,
                sample=done.sample.rows,
            )
        )

    async def _label(
        self, material: Material, task: str, fields: Sequence[Wanted], name: str, context: ToolContext
    ) -> _Labelled:
        catalog, form = self.selector.catalog, Form(f"{task} {material.instructions}".strip(), tuple(fields))
        async with catalog.disk.scratch() as folder, self._texts(material, folder, context) as (texts, sources):
            passages = await self.analysis.run(partial(read_passages, texts, folder / "spill"))
            filled = await asyncio.to_thread(fill, form, passages, context)
            result = folder / "result.parquet"
            columns = await self.analysis.run(partial(write_answers, texts, fields, filled.values, result))
            table = await catalog.keep_table(result, name, context, sources=sources)
        if blank := table.rows - sum(passage.rows for passage in passages):
            context.warnings.append(ToolWarning(code="data_quality", message=f"Blank rows, left NULL: {blank:,}."))
        rows = {column: Counter[Cell]() for column in columns}
        for passage in passages:
            for column, cell in zip(columns, filled.values.get(passage.key, ()), strict=False):
                rows[column][cell] += passage.rows
        return _Labelled(table, await sample_of(self.selector, table, context), filled.unanswered, rows)

    @asynccontextmanager
    async def _texts(
        self, material: Material, folder: Path, context: ToolContext
    ) -> AsyncIterator[tuple[Texts, Sequence[Table | StoredFile | DocumentContents]]]:
        if material.data:
            async with self.selector.selection(material.data, context) as data:
                yield Texts(data.parquet, material.columns), data.sources
            return
        documents, files = await fetch_documents(self.selector.catalog, material, context)
        await self.analysis.run(partial(write_documents, documents, folder / "documents.parquet"))
        yield Texts(folder / "documents.parquet", [TEXT], kept=False), files
