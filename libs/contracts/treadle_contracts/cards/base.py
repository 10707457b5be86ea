from typing import ClassVar

from treadle_contracts.tools import Card
from treadle_contracts.values import Value


class CardData(Value):
    card_type: ClassVar[str]

    def card(self, id: str | None = None) -> Card:
        return Card(type=self.card_type, data=self.model_dump(mode="json"), id=id)
