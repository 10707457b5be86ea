"""What the modelling tools are asked."""

from typing import Annotated

from pydantic import BaseModel, Field

from treadle_contracts.cards.modelling import Algorithm, Task
from treadle_contracts.values import Text
from treadle_tools.sql.selector import Data

ModelName = Annotated[Text, Field(description="A trained model's name or id.")]


class RecommendArguments(BaseModel):
    data: Data
    target: Text = Field(description="The column to predict.")
    features: list[Text] = Field([], description="By default, every usable column.")
    task: Task | None = None
    split_by_time: Text | None = Field(None, description="Test on the latest rows by this column.")
    split_by_group: Text | None = Field(None, description="Keep rows that share this column's value on one side.")


class TrainArguments(RecommendArguments):
    algorithm: Algorithm | None = Field(None, description="By default, chosen by cross-validation.")
    name: str | None = Field(None, pattern=r"^\w[\w -]{0,99}$")


class PredictArguments(BaseModel):
    model: ModelName
    data: Data


class ExplainArguments(BaseModel):
    model: ModelName
    data: Data
    row: int | None = Field(None, ge=1, description="Also explain this row of the data, counted from 1.")
    label: Text | None = Field(None, description="The class to explain.")
