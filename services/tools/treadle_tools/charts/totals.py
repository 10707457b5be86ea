"""Charts with one mark for each group of rows. DuckDB does the grouping, so there may be any number of rows."""

from dataclasses import dataclass, replace

from treadle_contracts.tools import ToolWarning
from treadle_contracts.values import Json
from treadle_tools.charts.arguments import Plot
from treadle_tools.charts.channels import MAX_COLORS, Channel, Plotted, distinct
from treadle_tools.charts.drawing import HEIGHT, WIDTH, Aggregate, Drawing, aggregated, label, measure_title
from treadle_tools.parquet import Field, Rows
from treadle_tools.workers.bounds import Mistake

_BARS_LABELLED = 40


@dataclass(frozen=True)
class _Totals:
    plotted: Plotted
    values: list[Json]
    aggregate: Aggregate | None
    """None if each group is one row."""
    title: str
    warnings: tuple[ToolWarning, ...]

    @property
    def encoding(self) -> Json:
        return {"field": "value", "type": "quantitative", "title": label(self.title)}

    def series(self) -> Json:
        return {"color": self.plotted.encoding("color")} if "color" in self.plotted.channels else {}

    def largest_first(self, encoding: Json) -> Json:
        """Rows that came one to a mark keep their order, which a SELECT may have chosen."""
        if not self.aggregate or self.plotted.channels["x"].field.continuous:
            return encoding
        sums = dict.fromkeys(encoding["scale"]["domain"], 0)
        for mark in self.values:
            sums[mark["x"]] += mark["value"]
        return encoding | {"scale": encoding["scale"] | {"domain": sorted(sums, key=lambda name: -sums[name])}}

    def drawing(self, **spec: object) -> Drawing:
        by = " and ".join(dict.fromkeys(c.field.name for name, c in self.plotted.channels.items() if name != "value"))
        drawing = self.plotted.drawing(f"{self.title} by {by}", self.values, **spec)
        return replace(drawing, warnings=(*drawing.warnings, *self.warnings))


def bar(plot: Plot, rows: Rows) -> Drawing:
    x = rows.field(plot.x or "")
    discrete = not x.continuous or distinct(rows, x) <= _BARS_LABELLED
    totals = _totals(rows, plot, plot.y, "sum", x=Channel(x, discrete), color=_color(plot, rows))
    along, encoding = totals.plotted.encoding("x"), totals.series()
    split = len({mark["x"] for mark in totals.values}) < len(totals.values)
    # Means and the like do not add up, so their bars stand side by side.
    beside = split and totals.aggregate not in {"sum", "count"}
    if not discrete:
        if beside:
            raise Mistake(f'"{x.name}" has too many values for bars side by side. Use a line, or `aggregate`: sum.')
        mark = {"type": "bar", "size": max(1, 0.7 * WIDTH / distinct(rows, x))}
        return totals.drawing(mark=mark, encoding=encoding | {"x": along, "y": totals.encoding})
    along = totals.largest_first(along)
    names = along["scale"]["domain"]
    crowded = len(names) * max(map(len, names)) > 80
    offset = {"field": "color", "sort": encoding["color"]["scale"]["domain"]} if beside else None
    if crowded and not x.continuous:
        bars = len(names) * (len(encoding["color"]["scale"]["domain"]) if beside else 1)
        encoding |= {"y": along, "x": totals.encoding} | ({"yOffset": offset} if offset else {})
        return totals.drawing(mark="bar", encoding=encoding, height=min(max(22 * bars, 120), 4000))
    along["axis"] = {"labelAngle": -45 if crowded else 0}
    encoding |= {"x": along, "y": totals.encoding} | ({"xOffset": offset} if offset else {})
    return totals.drawing(mark="bar", encoding=encoding, width=WIDTH)


def line(plot: Plot, rows: Rows) -> Drawing:
    x = rows.field(plot.x or "")
    default: Aggregate = "sum" if plot.kind == "area" else "mean"
    totals = _totals(rows, plot, plot.y, default, x=Channel(x, not x.continuous), color=_color(plot, rows))
    along, value = totals.plotted.encoding("x"), totals.encoding
    if x.continuous:
        along["scale"] = {"zero": False, "nice": False} if x.kind == "number" else {}
    else:
        along["axis"] = {"labelAngle": -45, "labelOverlap": True}
    mark: Json = {"type": "line", "point": len(totals.values) <= 60}
    if plot.kind == "area":
        stacked = totals.aggregate in {None, "sum", "count"}
        mark, value = {"type": "area", "opacity": 0.85 if stacked else 0.5}, value | {"stack": stacked}
        if stacked and plot.color:  # A series with a gap would be drawn across it, and over the series above.
            value["impute"] = {"value": 0}
    return totals.drawing(mark=mark, encoding={"x": along, "y": value, **totals.series()}, width=WIDTH)


def pie(plot: Plot, rows: Rows) -> Drawing:
    totals = _totals(rows, plot, plot.y, "sum", x=Channel(rows.field(plot.x or ""), True))
    if any(mark["value"] < 0 for mark in totals.values):
        raise Mistake("A pie cannot show negative values. Use a bar chart.")
    scheme = "tableau20" if len(totals.plotted.categories("x", MAX_COLORS)) > 10 else "tableau10"
    color = totals.largest_first(totals.plotted.encoding("x"))
    color["scale"]["scheme"] = scheme
    for mark in totals.values:
        mark["place"] = color["scale"]["domain"].index(mark["x"])
    encoding = {"theta": totals.encoding, "color": color, "order": {"field": "place", "type": "quantitative"}}
    return totals.drawing(mark={"type": "arc", "stroke": "white"}, encoding=encoding, width=HEIGHT)


def heatmap(plot: Plot, rows: Rows) -> Drawing:
    x, y = (Channel(rows.field(name or ""), True) for name in (plot.x, plot.y))
    totals = _totals(rows, plot, plot.color, "mean", x=x, y=y)
    across, down = totals.plotted.encoding("x"), totals.plotted.encoding("y")
    across["axis"] = {"labelOverlap": True, "labelAngle": -45 if sum(map(len, across["scale"]["domain"])) > 60 else 0}
    height = max(HEIGHT, 14 * len(down["scale"]["domain"]))
    encoding = {"x": across, "y": down, "color": totals.encoding}
    return totals.drawing(mark="rect", encoding=encoding, width=WIDTH, height=height)


def _color(plot: Plot, rows: Rows) -> Channel | None:
    return Channel(rows.field(plot.color), True) if plot.color else None


def _totals(rows: Rows, plot: Plot, measure: str | None, default: Aggregate, **groups: Channel | None) -> _Totals:
    field: Field | None = None
    if measure:
        field = rows.field(measure) if plot.aggregate == "count" else rows.number(measure)
    plotted = Plotted.of(rows, **groups, value=Channel(field, False) if field else None)
    keys = ", ".join(name for name in plotted.channels if name != "value")
    aggregate: Aggregate | None = plot.aggregate or (default if field else "count")
    total = f"{aggregate}(value)" if field else "count(*)"
    values = plotted.marks(f"SELECT {keys}, {total} AS value FROM plotted GROUP BY {keys} ORDER BY {keys}")
    warnings: tuple[ToolWarning, ...] = ()
    if field and not plot.aggregate:
        if len(values) < plotted.count:
            warnings = (aggregated(default, field, "a mark"),)
        else:
            aggregate = None
    return _Totals(plotted, values, aggregate, measure_title(aggregate, field), warnings)
