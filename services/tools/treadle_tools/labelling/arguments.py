"""What `classify` and `extract` are asked."""

from typing import Self

from pydantic import BaseModel, Field, model_validator

from treadle_contracts.values import Text
from treadle_tools.labelling.fields import Wanted

MAX_DOCUMENTS = 1000


class Material(BaseModel):
    data: Text | None = Field(None, description="A table's name, or one SQL SELECT.")
    columns: list[Text] = Field([], description="Those of data to read.")
    texts: list[Text] = Field([], max_length=MAX_DOCUMENTS, description="Documents, in place of data.")
    files: list[Text] = Field([], max_length=MAX_DOCUMENTS, description="Workspace paths, or file or document ids.")
    instructions: Text = Field("", max_length=8000)

    @model_validator(mode="after")
    def _rows_or_documents(self) -> Self:
        if bool(self.data) == bool(self.texts or self.files) or bool(self.data) != bool(self.columns):
            raise ValueError("give either `data` with the `columns` to read, or documents as `texts` or `files`")
        return self


class ClassifyArguments(Material):
    labels: list[Text] = Field(min_length=2, max_length=200)
    into: Text = Field("label", min_length=1, max_length=100, description="The new column.")


class ExtractArguments(Material):
    fields: list[Wanted] = Field(min_length=1, max_length=50)

    @model_validator(mode="after")
    def _distinct_fields(self) -> Self:
        if len({field.name.lower() for field in self.fields}) < len(self.fields):
            raise ValueError("each field needs a name of its own")
        if any(field.choices and field.type != "text" for field in self.fields):
            raise ValueError("only a field of type text can have choices")
        return self
