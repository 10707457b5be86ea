"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

DEFAULT_DATA = Path(".treadle")

_READING = "How files are read"

AsJson = Annotated[bool, Option("--json", help="Print JSON, one object to a line.")]
ThreadId = Annotated[str, Argument(metavar="THREAD", help="The id of a conversation, a dataset or any other thread.")]
ConversationId = Annotated[str | None, Option("--conversation", "-c", metavar="ID", help="Continue a conversation.")]
Files = Annotated[
    list[Path] | None, Option("--file", "-f", exists=True, dir_okay=False, help="Upload a table first. Repeatable.")
]
TableName = Annotated[str | None, Option(help="The table's name in SQL.", rich_help_panel=_READING)]
Encoding = Annotated[str | None, Option(help="The text encoding, such as latin-1.", rich_help_panel=_READING)]
DecimalMark = Annotated[Literal[".", ","] | None, Option(help="The decimal mark.", rich_help_panel=_READING)]
DateOrder = Annotated[Literal["dmy", "mdy"] | None, Option(help="How to read 03/04/2025.", rich_help_panel=_READING)]
