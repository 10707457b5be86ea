"""How each event changes a conversation."""

from dataclasses import replace

from treadle_contracts.conversations import ConversationEvent, events
from treadle_contracts.threads import Recorded
from treadle_turns.conversation.evolution.calls import evolve_calls
from treadle_turns.conversation.evolution.lifetime import evolve_lifetime
from treadle_turns.conversation.evolution.turns import evolve_turns
from treadle_turns.conversation.evolution.usage import count_usage
from treadle_turns.conversation.state import Conversation


def evolve(conversation: Conversation, recorded: Recorded[ConversationEvent]) -> Conversation:
    conversation, event = replace(conversation, sequence=recorded.sequence), recorded.data
    if isinstance(event, events.UsageRecorded):
        return count_usage(conversation, event, recorded.at.date())
    changed = evolve_turns(conversation, event) or evolve_calls(conversation, event)
    return changed or evolve_lifetime(conversation, event)
