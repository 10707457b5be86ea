"""Which columns are worth learning from, and what kind of thing the target is."""

import re
from dataclasses import dataclass

from treadle_contracts.cards.modelling import Task
from treadle_tools.engine import Database, identifier
from treadle_tools.modelling.learning.source import kind_of
from treadle_tools.workers.bounds import Mistake

MAX_CLASSES = 50
_FEW_VALUES = 10
_NAMED_AS_ID = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key)$)|[a-z](Id|ID)$")


@dataclass(frozen=True)
class Measured:
    name: str
    type: str
    rows: int
    filled: int
    distinct: int
    whole: bool = False
    span: float = 0
    words: float = 0
    numbers: int = 0
    """Of text, the cells that spell one."""

    @property
    def numbers_as_text(self) -> bool:
        """As in a lab's column with `<0.005` or `ND`. Codes such as postcodes are numbers throughout."""
        return self.filled / 2 < self.numbers < self.filled


def measure(database: Database, table: str, name: str, type_: str) -> Measured:
    column = identifier(name)
    number, text = f"{column}::DOUBLE", f"{column}::VARCHAR"
    more = {
        "number": f"bool_and({number} = floor({number})), max({number}) - min({number}) + 1, 0, 0",
        "category": f"false, 0, avg(len(string_split({text}, ' '))), count(try_cast({text} AS DOUBLE))",
    }.get(kind_of(type_) or "", "false, 0, 0, 0")
    [found] = database.execute(
        f"SELECT count(*), count({column}), count(DISTINCT {column}), {more} FROM {table}"
    ).fetchall()
    return Measured(name, type_, *found)


def why_left_out(column: Measured, table_rows: int, *, asked_for: bool) -> str | None:
    """A guess that a column names rows gives way to a caller who asks for it."""
    kind = kind_of(column.type)
    if kind is None:
        return f"of type {column.type[:40]}"
    if not column.filled:
        return "empty"
    if column.distinct == 1 and column.filled == column.rows:
        return "constant"
    if asked_for or column.distinct <= _FEW_VALUES:
        return None
    if kind == "category" and column.distinct > column.filled / 2:
        return "free text" if column.words >= 4 else "an identifier"
    counts_rows = column.distinct == column.rows and column.span <= table_rows * 1.05
    if kind == "number" and column.whole and (counts_rows or _NAMED_AS_ID.search(column.name)):
        return "an identifier"
    return None


def task_of(target: Measured, asked: Task | None) -> Task:
    kind = kind_of(target.type)
    if kind not in ("number", "category"):
        raise Mistake(f"{target.name} is of type {target.type}. Make a number or a category of it in a SELECT.")
    if target.distinct < 2:
        raise Mistake(f"{target.name} has the same value in every row, so there is nothing to predict.")
    few = target.distinct == 2 or (target.whole and target.distinct <= min(_FEW_VALUES, target.filled / 3))
    task = asked or ("classification" if kind == "category" or few else "regression")
    if task == "regression" and kind != "number":
        raise Mistake(f"Regression needs numbers, and {target.name} is text. Convert it in a SELECT, with try_cast.")
    if task == "classification" and target.distinct > MAX_CLASSES:
        raise Mistake(
            f"{target.name} has {target.distinct} different values, and a classifier takes {MAX_CLASSES} at most. "
            "Group them in a SELECT, or convert them to numbers for a regression."
        )
    return task
