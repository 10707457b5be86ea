"""What an owner can do to an entry of the catalog. The threads of datasets and of files both take these."""

from typing import Literal

from treadle_contracts.values import Tagged

EntryType = Literal["upload", "export", "document", "derived", "workflow_output", "materialized"]
DURABLE: frozenset[EntryType] = frozenset({"upload", "export", "document", "workflow_output"})
"""The other types can be made again from these or from a source, so they may be cleaned up."""

RemovalCause = Literal["deleted", "conversation_cold", "conversation_erased"]


class ShareEntry(Tagged):
    type: Literal["share_entry"] = "share_entry"
    shared: bool


class RetainEntry(Tagged):
    """Make it durable."""

    type: Literal["retain_entry"] = "retain_entry"


class RemoveEntry(Tagged):
    type: Literal["remove_entry"] = "remove_entry"
    cause: RemovalCause = "deleted"


class SharingChanged(Tagged):
    type: Literal["sharing_changed"] = "sharing_changed"
    shared: bool


class EntryRetained(Tagged):
    type: Literal["entry_retained"] = "entry_retained"


class EntryRemoved(Tagged):
    """The tombstone: all that is left once the events before it are purged."""

    type: Literal["entry_removed"] = "entry_removed"
    cause: RemovalCause
    owner: str
    sources: tuple[str, ...] = ()
    """So that lineage still leads through it."""


class EntryPurged(Tagged):
    type: Literal["entry_purged"] = "entry_purged"


EntryCommand = ShareEntry | RetainEntry | RemoveEntry
EntryEvent = SharingChanged | EntryRetained | EntryRemoved | EntryPurged
