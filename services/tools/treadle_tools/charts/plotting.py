"""From what a caller asked for to a drawing."""

from collections.abc import Callable
from dataclasses import replace

from treadle_tools.charts import spreads, totals
from treadle_tools.charts.arguments import Kind, Plot
from treadle_tools.charts.drawing import Drawing
from treadle_tools.charts.specs import bind
from treadle_tools.parquet import Rows

_KINDS: dict[Kind, Callable[[Plot, Rows], Drawing]] = {
    "bar": totals.bar,
    "line": totals.line,
    "area": totals.line,
    "pie": totals.pie,
    "heatmap": totals.heatmap,
    "scatter": spreads.scatter,
    "histogram": spreads.histogram,
    "box": spreads.box,
}


def draw_chart(plot: Plot, rows: Rows) -> Drawing:
    if plot.spec is not None:
        return bind(plot.spec, plot.title, rows)
    drawing = _KINDS[plot.kind](plot, rows)
    title = plot.title or drawing.title
    return replace(drawing, title=title, spec=drawing.spec | {"title": title})
