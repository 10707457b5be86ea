"""Charts of how values are spread."""

from dataclasses import replace

from treadle_contracts.tools import ToolWarning
from treadle_contracts.values import Json
from treadle_tools.bins import Bins
from treadle_tools.charts.arguments import Plot
from treadle_tools.charts.channels import MAX_COLORS, Channel, Plotted, distinct
from treadle_tools.charts.drawing import MAX_MARKS, WIDTH, Drawing
from treadle_tools.charts.theme import INK
from treadle_tools.parquet import Field, Rows

_ROWS = {"field": "rows", "type": "quantitative", "title": "Rows"}


def scatter(plot: Plot, rows: Rows) -> Drawing:
    x, y, color = rows.field(plot.x or ""), rows.field(plot.y or ""), None
    if plot.color:
        field = rows.field(plot.color)
        color = Channel(field, not field.continuous or distinct(rows, field) <= MAX_COLORS // 2)
    plotted = Plotted.of(rows, x=Channel(x, not x.continuous), y=Channel(y, not y.continuous), color=color)
    title, encoding = f"{y.name} against {x.name}", {name: plotted.encoding(name) for name in plotted.channels}
    if plotted.count > MAX_MARKS and x.continuous and y.continuous and not color:
        return _density(plotted, title)
    for name in "xy":
        encoding[name].setdefault("scale", {"zero": False, "padding": 10})
    few = plotted.count <= 1000
    mark = {"type": "circle", "size": 45 if few else 12, "opacity": 0.75 if few else 0.4}
    values = plotted.marks(f"SELECT {', '.join(encoding)} FROM plotted")
    return plotted.drawing(title, values, mark=mark, encoding=encoding, width=WIDTH)


def histogram(plot: Plot, rows: Rows) -> Drawing:
    x = _continuous(rows, plot.x or "")
    plotted = Plotted.of(rows, x=Channel(x, False), color=Channel(rows.field(plot.color), True) if plot.color else None)
    values, encoding = _binned(plotted, x=40)
    encoding |= {"y": _ROWS | {"stack": True}} | ({"color": plotted.encoding("color")} if plot.color else {})
    return plotted.drawing(f"Distribution of {x.name}", values, mark="bar", encoding=encoding)


def box(plot: Plot, rows: Rows) -> Drawing:
    x, y = rows.field(plot.x or ""), rows.number(plot.y or "")
    plotted = Plotted.of(rows, x=Channel(x, True), y=Channel(y, False))
    along, value = plotted.encoding("x"), plotted.encoding("y") | {"scale": {"zero": False}}
    along["axis"] = {"labelAngle": -45 if sum(map(len, along["scale"]["domain"])) > 60 else 0}
    size = min(60, 0.7 * WIDTH / len(along["scale"]["domain"]))
    quartiles = "quantile_cont(y, 0.25) AS q1, median(y) AS median, quantile_cont(y, 0.75) AS q3"
    values = plotted.marks(f"SELECT x, min(y) AS min, {quartiles}, max(y) AS max FROM plotted GROUP BY x ORDER BY x")

    def layer(mark: Json, start: str, end: str | None = None) -> Json:
        return {"mark": mark, "encoding": {"y": value | {"field": start}} | ({"y2": {"field": end}} if end else {})}

    layers = [
        layer({"type": "rule", "color": INK}, "min", "max"),
        layer({"type": "bar", "size": size, "color": "#9dbfe0"}, "q1", "q3"),
        layer({"type": "tick", "size": size, "color": INK, "thickness": 2, "opacity": 1}, "median"),
    ]
    title = f"Range and quartiles of {y.name} by {x.name}"
    return plotted.drawing(title, values, layer=layers, encoding={"x": along}, width=WIDTH)


def _density(plotted: Plotted, title: str) -> Drawing:
    values, encoding = _binned(plotted, x=120, y=80)
    encoding["color"] = _ROWS | {"scale": {"type": "log", "scheme": "viridis"}}
    drawing = plotted.drawing(title, values, mark="rect", encoding=encoding)
    message = f"{plotted.count:,} points are too many to tell apart, so this shows how many fall in each cell."
    return replace(drawing, warnings=(*drawing.warnings, ToolWarning(code="aggregated", message=message)))


def _binned(plotted: Plotted, **about: int) -> tuple[list[Json], Json]:
    """The rows in each bin of these channels, and the encoding of the bins."""
    bins, encoding = {name: _bins(plotted, name, count) for name, count in about.items()}, Json()
    keys = [f"{bins[name].place_of(name)} AS {name}" if name in bins else name for name in plotted.channels]
    values = plotted.marks(f"SELECT {', '.join(keys)}, count(*) AS rows FROM plotted GROUP BY ALL ORDER BY ALL")
    for name, each in bins.items():
        for mark in values:
            mark[name], mark[f"{name}2"] = each.edge(mark[name]), each.edge(mark[name] + 1)
        scale = {"zero": False, "nice": False} if plotted.channels[name].field.kind == "number" else {}
        encoding[name] = plotted.encoding(name) | {"bin": "binned", "scale": scale}
        encoding[f"{name}2"] = {"field": f"{name}2"}
    return values, encoding


def _bins(plotted: Plotted, name: str, about: int) -> Bins:
    field, (low, high) = plotted.channels[name].field, plotted.rows.one(f"SELECT min({name}), max({name}) FROM plotted")
    if field.kind == "number":
        return Bins.over(low, high, about, whole=field.whole)
    seconds = Bins.over_time(low / 1000, high / 1000, about, dates=field.type == "DATE")
    return replace(seconds, width=seconds.width * 1000)


def _continuous(rows: Rows, name: str) -> Field:
    return field if (field := rows.field(name)).kind == "time" else rows.number(name)
