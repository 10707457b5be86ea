"""The values that a model is asked for: their schema, their SQL type, and which answers count."""

from contextlib import suppress
from datetime import date
from typing import Any, Literal

from pydantic import BaseModel, Field

from treadle_contracts.values import Json, Text

Cell = str | float | bool | None

_TYPES = {
    "text": ("string", "VARCHAR"),
    "number": ("number", "DOUBLE"),
    "integer": ("integer", "BIGINT"),
    "boolean": ("boolean", "BOOLEAN"),
    "date": ("string", "DATE"),
}


class Wanted(BaseModel):
    name: Text = Field(min_length=1, max_length=100)
    type: Literal["text", "number", "integer", "boolean", "date"] = "text"
    description: Text = Field("", max_length=1000)
    choices: list[Text] = Field([], max_length=200, description="The only texts allowed.")

    @property
    def sql_type(self) -> str:
        return _TYPES[self.type][1]

    def json_schema(self) -> Json:
        schema: Json = {"type": [_TYPES[self.type][0], "null"]}
        if self.choices:
            schema["enum"] = [*dict.fromkeys(self.choices), None]
        if self.type == "date":
            schema["pattern"] = "^[0-9]{4}-[0-9]{2}-[0-9]{2}$"
        return schema | ({"description": self.description} if self.description else {})

    def holds(self, value: Any) -> bool:
        """What the schema cannot say: that a date exists, and that a number fits its column."""
        match self.type:
            case "date":
                with suppress(ValueError):
                    return bool(date.fromisoformat(value))
                return False
            case "integer" | "number":
                return bool(abs(value) < (2**63 if self.type == "integer" else 1e308))
        return True
