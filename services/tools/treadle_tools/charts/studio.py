"""Has a figure drawn in a worker, and keeps its images."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from treadle_contracts.cards.figures import Figure
from treadle_contracts.cards.files import OfferedFile
from treadle_contracts.tools import Ok
from treadle_runtime.tools import ToolContext
from treadle_tools.charts.drawing import Drawing
from treadle_tools.charts.rendering import PNG, SVG, render
from treadle_tools.exports.names import file_stem
from treadle_tools.parquet import Rows
from treadle_tools.sql.selector import Selector
from treadle_tools.workers.bounded import Bounded

D = TypeVar("D", bound=Drawing)


@dataclass(frozen=True)
class Studio:
    selector: Selector
    analysis: Bounded

    async def figure(self, data: str, draw: Callable[[Rows], D], context: ToolContext) -> tuple[D, Figure]:
        catalog, memory_mb = self.selector.catalog, self.analysis.bounds.memory_mb
        async with self.selector.selection(data, context) as selected, catalog.disk.scratch() as folder:
            context.display.progress("Drawing")
            drawing = await self.analysis.run(partial(render, draw, selected.parquet, folder, memory_mb))
            stem, sources = file_stem(drawing.title.lower()), selected.sources
            svg = await catalog.keep_file(folder / SVG, f"{stem}.svg", "image/svg+xml", context, sources=sources)
            png = await catalog.keep_file(folder / PNG, f"{stem}.png", "image/png", context, sources=sources)
        context.warnings.extend(drawing.warnings)
        return drawing, Figure(title=drawing.title, rows=drawing.rows, svg=OfferedFile.of(svg), png=OfferedFile.of(png))


def shown(figure: Figure) -> Ok:
    files = {"svg_file_id": figure.svg.file_id, "png_file_id": figure.png.file_id}
    data = {"title": figure.title, "rows": figure.rows, **files}
    return Ok(text="The user is shown the figure.", data=data, cards=(figure.card(),))
