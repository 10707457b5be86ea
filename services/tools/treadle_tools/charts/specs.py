"""Binds a caller's Vega-Lite spec to a table. Vega draws a misspelt field as nothing, so each one is checked here."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from treadle_contracts.values import Json
from treadle_tools.charts.drawing import MAX_MARKS, Drawing, drawable, label, left_out, records, scale_type
from treadle_tools.engine import identifier
from treadle_tools.parquet import Field, Rows
from treadle_tools.workers.bounds import Mistake

_TRANSFORM_FIELDS = {
    "density", "extent", "flatten", "fold", "groupby", "impute", "key", "loess", "lookup", "on", "pivot", "quantile",
    "regression", "stack", "value",
}  # fmt: skip
_DEFAULT_OUTPUTS = {"fold": ("key", "value"), "density": ("value", "density"), "quantile": ("prob", "value")}
_UNTYPED_CHANNELS = {"x2", "y2", "theta2", "radius2", "latitude2", "longitude2", "xError", "yError"}
_NUMERIC_AGGREGATES = ("sum", "mean", "average", "median", "stdev", "variance", "q1", "q3")
_EXPRESSIONS = {"calculate", "filter", "test"}
_DATUM = re.compile(r"""datum(?:\.([^\W\d]\w*)|\[\s*'([^'\\]*)'\s*\]|\[\s*"([^"\\]*)"\s*\])""")
_PATH_SYNTAX = re.compile(r"""[.\[\]\\'"\n\r]""")


def bind(spec: Json, title: str, rows: Rows) -> Drawing:
    if any({"url", "href"} & node.keys() for node in _nodes(spec)):
        raise Mistake("A spec may have no `url` or `href`. Its rows come from the `data` argument.")
    if set(spec.get("data") or ()) - {"name"} or "datasets" in spec:
        raise Mistake("Leave `data` and `datasets` out of the spec. Its rows come from the `data` argument.")
    if rows.count > MAX_MARKS:
        advice = "Aggregate or sample them in a SELECT, or use `kind`, which aggregates any number."
        raise Mistake(f"A spec can be drawn from {MAX_MARKS:,} rows, and the data has {rows.count:,}. {advice}")
    binder = _Binder(rows, set(_made_names(spec)), open_ended=any("pivot" in node for node in _nodes(spec)))
    bound = binder.node({key: value for key, value in spec.items() if key not in {"data", "$schema"}}, "")
    cells = ", ".join(f"{drawable(column)} AS {identifier(key)}" for key, column in binder.used.items())
    values = records(rows, f"SELECT {cells or 'NULL AS nothing'} FROM rows")
    placed = {key: binder.used[key].name for key in binder.placed}
    lacking = sum(any(row[key] is None for key in placed) for row in values)
    own = spec.get("title")
    return Drawing(
        spec=bound | {"data": {"values": values}} | ({"title": title} if title else {}),
        title=title or (own if isinstance(own, str) else "Chart"),
        rows=rows.count - lacking,
        warnings=left_out(lacking, f"they have no {' or no '.join(sorted(placed.values()))}"),
    )


@dataclass
class _Binder:
    rows: Rows
    made: set[str]
    """Fields that the spec itself makes."""
    open_ended: bool
    """A pivot names fields after values."""
    used: dict[str, Field] = field(default_factory=dict)
    """The columns to hand to Vega, by their keys there."""
    placed: set[str] = field(default_factory=set)
    """The keys of those without which a row has no position."""
    repeated: list[Field] = field(default_factory=list)

    def node(self, node: Any, within: str) -> Any:
        if isinstance(node, list):
            return [self.node(item, within) for item in node]
        if not isinstance(node, dict) or within in {"data", "from", "config"}:
            return node
        if "repeat" in node and "spec" in node:
            node = node | {"repeat": self._repeat(node["repeat"])}
        bound = {}
        for key, value in node.items():
            if key == "field" or (within == "transform" and key in _TRANSFORM_FIELDS and _names_fields(node, key)):
                bound[key] = self._keys(value)
            elif key in _EXPRESSIONS and isinstance(value, str):
                bound[key] = _DATUM.sub(lambda found: f'datum["{self._keys(found[found.lastindex or 0])}"]', value)
            else:
                bound[key] = self.node(value, key)
        if within == "encoding":
            return {channel: self._channel(channel, definition) for channel, definition in bound.items()}
        return bound

    def _keys(self, names: Any) -> Any:
        """Vega reads dots, brackets and quotes in a name as a path, so such a column gets a key without them."""
        if isinstance(names, list):
            return [self._keys(name) for name in names]
        if not isinstance(names, str):
            return names
        own = {column.name for column in self.rows.fields}
        name = names if names in own else re.sub(r"\\(.)", r"\1", names)
        if name not in own and (name in self.made or self.open_ended):
            return names
        column = self.rows.field(name)
        key = _PATH_SYNTAX.sub("_", column.name)
        while key != column.name and (key in own | self.made or self.used.get(key, column) != column):
            key += "_"
        self.used[key] = column
        return key

    def _repeat(self, repeat: Any) -> Any:
        if isinstance(repeat, dict):
            return {direction: self._repeat(names) for direction, names in repeat.items()}
        keys = self._keys(repeat)
        self.repeated += [self.used[key] for key in keys if key in self.used] if isinstance(keys, list) else []
        return keys

    def _channel(self, channel: str, definition: Any) -> Any:
        if not isinstance(definition, dict) or "field" not in definition or channel in _UNTYPED_CHANNELS:
            return definition
        key, aggregate = definition["field"], definition.get("aggregate")
        if not isinstance(key, str):
            types = {scale_type(column) for column in self.repeated}
            return {"type": types.pop()} | definition if len(types) == 1 else definition
        if key in self.made or not (column := self.used.get(key)):
            return definition
        implied = aggregate or definition.get("bin") or "timeUnit" in definition
        defaults = {} if implied else {"type": scale_type(column)}
        if channel in {"row", "column", "facet", "shape", "xOffset", "yOffset"} and column.kind == "number":
            defaults = {}
        if key != column.name:
            defaults["title"] = label(f"{aggregate} of {column.name}" if isinstance(aggregate, str) else column.name)
        definition = defaults | definition
        if aggregate in _NUMERIC_AGGREGATES or (definition.get("type") == "quantitative" and not aggregate):
            if column.kind != "boolean":
                self.rows.number(column.name)
        elif (definition.get("type") == "temporal" or "timeUnit" in definition) and column.kind != "time":
            advice = "Make it a date in a SELECT, as with make_date() or strptime(), or leave out the type."
            raise Mistake(f'The column "{column.name}" is {column.type}, and would be misread as a time. {advice}')
        if channel in {"x", "y"} and column.continuous and definition.get("type") not in {"nominal", "ordinal"}:
            self.placed.add(key)
        return definition


def _names_fields(transform: Json, key: str) -> bool:
    return key != "value" or "pivot" in transform


def _nodes(node: Any) -> Iterator[Json]:
    if isinstance(node, dict):
        yield node
    if isinstance(node, dict | list):
        for inner in node.values() if isinstance(node, dict) else node:
            yield from _nodes(inner)


def _made_names(spec: Json) -> Iterator[str]:
    for node in _nodes(spec):
        match node.get("as"):
            case str(name):
                yield from (name, f"{name}_end")
            case list(names):
                yield from map(str, names)
            case _:
                yield from (name for key, names in _DEFAULT_OUTPUTS.items() if key in node for name in names)
        for inline in _nodes(node.get("data")):
            yield from inline
