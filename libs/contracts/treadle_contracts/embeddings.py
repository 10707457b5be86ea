"""How far the models behind search by meaning have come."""

from treadle_contracts.queries import Query
from treadle_contracts.values import Page, Value


class EmbeddingModel(Value):
    name: str
    serving: bool
    """Searches use it. Another is being filled, and takes over when nothing is pending."""
    dimensions: int | None
    """Not known until it has first answered."""
    embedded: int
    pending: int
    refused: int
    """Passages that the model would not take. They are found only by their words."""
    error: str | None
    """Why the pending passages wait."""


class ListEmbeddingModels(Query[Page[EmbeddingModel]]):
    service = "fabric"
    name = "list_embedding_models"
