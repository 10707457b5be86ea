"""An exception, as what its author needs in order to mend the code."""

import re
import traceback
from typing import Any

import pandas as pd

from .tables import Tables, UnknownTable

FILENAME = "<code>"

_NO_COLUMN = re.compile(r"(?:Column not found: |Columns not found: '|\[')(.+?)(?:'|$)")


def located(error: BaseException, sources: dict[str, str]) -> str:
    """With the last line that it passed in any of `sources`, which are by their file names."""
    places: list[tuple[str | None, int | None]] = [
        (frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)
    ]
    said = str(error)
    if isinstance(error, SyntaxError) and error.filename in sources:
        places, said = [(error.filename, error.lineno)], error.msg
    message = f"{type(error).__name__}: {said[:1500]}"
    source, number = next(((sources[name], line) for name, line in reversed(places) if name in sources), ("", None))
    if number and number <= len(lines := source.split("\n")):
        message += f"\nAt line {number}: {lines[number - 1].strip()[:300]}"
    return message


def describe(error: BaseException, code: str, variables: dict[str, Any], tables: Tables) -> dict[str, Any]:
    frames = list(traceback.walk_tb(error.__traceback__))
    message = located(error, {FILENAME: code})
    if isinstance(error, UnknownTable):
        return {"message": message, "table": str(error.args[0])}
    if isinstance(error, NameError) and error.name:
        known = [*tables, *(name for name in variables if not name.startswith("_"))]
        return {"message": f"{message}\nVariables do not last between calls.", "wanted": error.name, "known": known}
    # The frames that pandas was working on come first, since only their columns could have been meant.
    working = [frame.f_locals.get("self") for frame, _ in frames]
    columns = _columns(getattr(each, "obj", each) if _is_grouping(each) else each for each in working)
    wanted = _column(error) if any("pandas" in frame.f_code.co_filename for frame, _ in frames) else None
    known = columns or _columns([*variables.values(), *tables.loaded.values()])
    return {"message": message, "wanted": wanted, "known": known if wanted else []}


def _column(error: BaseException) -> str | None:
    if isinstance(error, KeyError) and error.args:
        return found[1] if (found := _NO_COLUMN.search(str(error.args[0]))) else str(error.args[0])
    found = re.search(r"(?:has no attribute|^name) '(.+?)'", str(error))
    return found[1] if found else None


def _is_grouping(value: object) -> bool:
    return isinstance(value, pd.api.typing.DataFrameGroupBy)


def _columns(values: Any) -> list[str]:
    names = (str(name)[:250] for value in values if isinstance(value, pd.DataFrame) for name in value.columns)
    return list(dict.fromkeys(names))[:2000]
