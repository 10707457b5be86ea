"""The table of models that LiteLLM ships, read without importing it."""

import json
from collections.abc import Callable
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from treadle_contracts.values import Json

_TABLE = "litellm/model_prices_and_context_window_backup.json"


def read_table(cut_down: Callable[[Json], Any]) -> Json:
    """Blocks for about a tenth of a second. Entries are cut down as they are parsed, so the table is never whole."""
    path = Path(str(distribution("litellm").locate_file(_TABLE)))
    table: Json = json.loads(path.read_bytes(), object_hook=cut_down)
    return table
