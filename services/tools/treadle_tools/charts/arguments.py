from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from treadle_contracts.values import Json, Text
from treadle_tools.charts.drawing import Aggregate

Kind = Literal["bar", "line", "area", "pie", "scatter", "histogram", "box", "heatmap"]


class Plot(BaseModel):
    """What to draw. Workers import this."""

    kind: Kind = "bar"
    x: Text | None = Field(None, description="A column: the categories, times or numbers.")
    y: Text | None = Field(None, description="A column of numbers. Leave it out to count rows.")
    color: Text | None = Field(None, description="A column that splits the series, or a heatmap's values.")
    aggregate: Aggregate | None = None
    title: Text = Field("", max_length=200)
    spec: Json | None = Field(None, description="For any other chart: Vega-Lite without data, in place of kind and x.")

    @model_validator(mode="after")
    def _is_drawn_one_way(self) -> Self:
        if self.spec is not None:
            if self.x or self.y or self.color or self.aggregate:
                raise ValueError("with spec, leave out x, y, color and aggregate")
            if not isinstance(self.spec.get("data") or {}, dict):
                raise ValueError("leave data out of spec")
        elif not self.x:
            raise ValueError("give x, or a spec")
        elif self.kind in {"scatter", "box", "heatmap"} and not self.y:
            raise ValueError(f"a {self.kind} needs y")
        elif self.kind in {"scatter", "box", "histogram"} and self.aggregate:
            raise ValueError(f"a {self.kind} takes no aggregate")
        elif self.kind == "histogram" and self.y:
            raise ValueError("a histogram counts the rows by x, and takes no y")
        elif self.kind in {"pie", "box"} and self.color not in {None, self.x}:
            raise ValueError(f"a {self.kind} takes no color")
        elif self.aggregate not in {None, "count"} and not (self.color if self.kind == "heatmap" else self.y):
            raise ValueError(f"name the column to {self.aggregate} in {'color' if self.kind == 'heatmap' else 'y'}")
        return self
