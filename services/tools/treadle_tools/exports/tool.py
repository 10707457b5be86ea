from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from treadle_contracts.cards.files import FileDownload
from treadle_contracts.tools import Ok, ToolWarning
from treadle_contracts.values import Text
from treadle_runtime.tools import Tool, ToolContext
from treadle_tools.exports.flat import write_csv, write_parquet
from treadle_tools.exports.names import file_stem
from treadle_tools.exports.workbook import write_workbook
from treadle_tools.sql.selector import Data, Selector
from treadle_tools.workers.bounded import Bounded

Format = Literal["csv", "xlsx", "parquet"]

MEDIA_TYPES: dict[Format, str] = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "parquet": "application/vnd.apache.parquet",
}
_ENDINGS: dict[str, Format] = {"csv": "csv", "xlsx": "xlsx", "xls": "xlsx", "parquet": "parquet"}


class ExportArguments(BaseModel):
    data: Data | None = None
    sheets: dict[Text, Text] = Field(
        default_factory=dict, max_length=100, description="In place of data, for xlsx: each sheet's name and its data."
    )
    format: Format | None = None
    filename: Text = ""

    @property
    def chosen(self) -> Format:
        named = (format for ending, format in _ENDINGS.items() if self.filename.lower().endswith(f".{ending}"))
        return self.format or next(named, "xlsx" if self.sheets else "csv")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if bool(self.data) == bool(self.sheets):
            raise ValueError("give either data or sheets")
        if self.sheets and self.chosen != "xlsx":
            raise ValueError("only xlsx has sheets")
        return self


@dataclass(frozen=True)
class Exporter:
    selector: Selector
    analysis: Bounded

    def tool(self) -> Tool[ExportArguments]:
        return Tool(
            name="export",
            description="Save rows as a CSV, Excel or Parquet file for the user to download.",
            arguments=ExportArguments,
            run=self.run,
            idempotent=True,
        )

    async def run(self, arguments: ExportArguments, context: ToolContext) -> Ok:
        catalog, format, memory_mb = self.selector.catalog, arguments.chosen, self.analysis.bounds.memory_mb
        async with AsyncExitStack() as held:
            selections = [
                await held.enter_async_context(self.selector.selection(data, context))
                for data in arguments.sheets.values() or [arguments.data or ""]
            ]
            sources = [table for selection in selections for table in selection.sources]
            stem = file_stem(_without_extension(arguments.filename) or (sources[0].name if sources else ""))
            target = await held.enter_async_context(catalog.disk.scratch()) / f"export.{format}"
            files = [selection.parquet for selection in selections]
            if format == "xlsx":
                write = partial(write_workbook, dict(zip(arguments.sheets or [stem[:31]], files, strict=True)))
            else:
                write = partial(write_csv if format == "csv" else write_parquet, files[0])
            context.display.progress(f"Writing {stem}.{format}")
            written = await self.analysis.run(partial(write, target, memory_mb))
            file = await catalog.keep_file(target, f"{stem}.{format}", MEDIA_TYPES[format], context, sources=sources)
        if not written.rows:
            context.warnings.append(ToolWarning(code="no_match", message="The file has columns and no rows."))
        data = {"file_id": file.id, "filename": file.filename, "rows": written.rows}
        return Ok(data=data, warnings=written.warnings, cards=(FileDownload.of(file).card(),))


def _without_extension(filename: str) -> str:
    stem, _, extension = filename.rpartition(".")
    return stem if extension.lower() in _ENDINGS else filename
