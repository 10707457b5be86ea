"""The events of one decision, with the state that they have led to so far."""

from datetime import datetime

from treadle_contracts.conversations import ConversationEvent
from treadle_contracts.threads import Recorded
from treadle_turns.conversation.state import Conversation, Turn, evolve

_Recorded = Recorded[ConversationEvent]


class Decision:
    def __init__(self, conversation: Conversation, at: datetime) -> None:
        self.conversation = conversation
        self.at = at
        self.events: list[ConversationEvent] = []

    @property
    def turn(self) -> Turn:
        assert self.conversation.turn
        return self.conversation.turn

    @property
    def next_sequence(self) -> int:
        return self.conversation.sequence + 1

    def record(self, event: ConversationEvent) -> None:
        self.conversation = evolve(self.conversation, _Recorded(sequence=self.next_sequence, at=self.at, data=event))
        self.events.append(event)
