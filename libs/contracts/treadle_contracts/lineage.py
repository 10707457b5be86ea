"""Where a dataset or a file came from."""

from treadle_contracts.values import Value


class Lineage(Value):
    tool: str
    thread_id: str
    """Its log holds the call, with its arguments. Empty to anyone but the owner."""
    sources: tuple[str, ...] = ()
    """The ids of the datasets and files that it was made from."""
