"""The text by which an entry is found."""

from typing import Any

from sqlalchemy import Row

from treadle_fabric.index import Item, Passage

CORPUS = "catalog"
_COLUMNS_NAMED = 40


def spoken(name: str) -> str:
    return " ".join(name.replace("_", " ").split())


def item_of(entry: Row[Any]) -> Item:
    """A short passage matches short queries and is there at once. The summary adds values, once they are studied."""
    name = spoken(entry.name)
    columns = ", ".join(spoken(column["name"]) for column in (entry.columns or ())[:_COLUMNS_NAMED])
    texts = [f"{name}: {columns}" if columns else name]
    if entry.intelligence:
        texts.append(f"{name}. {entry.intelligence['summary']}")
    audience = None if entry.shared else entry.owner
    return Item(tenant=entry.tenant, corpus=CORPUS, id=entry.id, audience=audience, passages=list(map(Passage, texts)))
