"""Wires recall."""

from treadle_contracts.knowledge import Recall, Recollection
from treadle_fabric.fabric import Fabric
from treadle_fabric.knowledge.recall import recall


def keep_knowledge(fabric: Fabric) -> None:
    async def answer(query: Recall) -> Recollection:
        return await recall(fabric.advisers if query.tokens else [], query)

    fabric.service.answer(Recall, answer)
