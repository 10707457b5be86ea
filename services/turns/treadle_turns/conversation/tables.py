"""How a conversation gains a table."""

from itertools import count

from treadle_contracts.conversations.events import DatasetAttached
from treadle_contracts.datasets import RenameTable, Table
from treadle_turns.conversation.decision import Decision


def attach(decision: Decision, offered: Table, *, inherited: bool = False) -> Table:
    """Another table by the same name gets a number, so that it hides nothing. A new version keeps its name."""
    tables, numbers = decision.conversation.tables, count(2)
    name = next((other.name for other in tables if other.id == offered.id), offered.name)
    taken = {other.name for other in tables if other.id != offered.id and other.parquet != offered.parquet}
    while name in taken:
        name = f"{offered.name[:56]}_{next(numbers)}"
    table = offered.model_copy(update={"name": name})
    decision.record(DatasetAttached(dataset_id=None if inherited else table.id, table=table))
    if not inherited and name != offered.name:
        decision.tell(table.id, "rename", RenameTable(name=name))
    return table
