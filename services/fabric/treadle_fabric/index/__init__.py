"""The one store of searchable text, for users' corpora and the hidden system corpora alike.

Write with the functions of `writing`, in your own transaction. Read with `fabric.index`, an `Index`.
"""

from treadle_fabric.index.embedders import CannotEmbed
from treadle_fabric.index.index import Index
from treadle_fabric.index.items import Hit, Item, Passage
from treadle_fabric.index.writing import put, remove, remove_corpus, retain, set_audience

__all__ = ["CannotEmbed", "Hit", "Index", "Item", "Passage", "put", "remove", "remove_corpus", "retain", "set_audience"]
