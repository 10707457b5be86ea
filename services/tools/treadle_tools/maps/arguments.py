from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from treadle_contracts.values import Text
from treadle_tools.charts.drawing import Aggregate

Base = Literal["world", "us_states"]


class Placing(BaseModel):
    """What to put on the map. Workers import this."""

    latitude: Text | None = Field(None, description="With longitude, the columns of points, in degrees.")
    longitude: Text | None = None
    region: Text | None = Field(None, description="Or a column of countries or US states, as names or codes.")
    color: Text | None = Field(None, description="The column to colour by.")
    aggregate: Aggregate | None = None
    base: Base | None = None
    title: Text = Field("", max_length=200)

    @model_validator(mode="after")
    def _is_placed_one_way(self) -> Self:
        if bool(self.latitude) != bool(self.longitude) or bool(self.latitude) == bool(self.region):
            raise ValueError("give either region, or both latitude and longitude")
        if self.aggregate and not self.region:
            raise ValueError("only regions take an aggregate")
        if self.aggregate not in {None, "count"} and not self.color:
            raise ValueError(f"name the column to {self.aggregate} in color")
        return self
