"""The data of each type of card. A module here defines a few, and `CARDS` lists them all."""

from treadle_contracts.cards.base import CardData
from treadle_contracts.cards.files import FileDownload

CARDS: tuple[type[CardData], ...] = (FileDownload,)
