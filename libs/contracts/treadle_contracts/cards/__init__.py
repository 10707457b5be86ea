"""The data of each type of card. A module here defines a few, and `CARDS` lists them all."""

from treadle_contracts.cards.base import CardData

CARDS: tuple[type[CardData], ...] = ()
