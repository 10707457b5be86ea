"""What a conversation can be told, what it records, and what can be asked about it."""

from treadle_contracts.conversations.commands import ConversationInput
from treadle_contracts.conversations.events import ConversationEvent
from treadle_contracts.threads import Commit

__all__ = ["ConversationCommit", "ConversationEvent", "ConversationInput"]

ConversationCommit = Commit[ConversationInput, ConversationEvent]
