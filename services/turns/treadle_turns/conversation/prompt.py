"""The model request that a conversation's state stands for. Deciding, calling and replaying all build it here."""

from treadle_contracts.conversations import ConversationEvent, ModelRequested
from treadle_contracts.models import ModelRequest
from treadle_contracts.threads import Recorded
from treadle_contracts.values import Json
from treadle_turns.conversation.state import Conversation
from treadle_turns.models.wire import request_body


def model_request(conversation: Conversation) -> ModelRequest:
    """Reads only what cannot change while a model call is open, so a later state gives the same request."""
    assert conversation.turn
    config = conversation.turn.config
    assert config.model
    tools = config.tools
    if config.model.tool_calling == "constrained":
        # A model that small calls whatever it is shown, so it is shown only what it has a use for.
        tools = tuple(tool for tool in tools if tool.needs_tables and conversation.context)
    system = "\n\n".join(filter(None, [config.instructions, conversation.context]))
    return ModelRequest(model=config.model, system=system, messages=conversation.history, tools=tools)


def prompt(conversation: Conversation, recorded: Recorded[ConversationEvent]) -> Json | None:
    return request_body(model_request(conversation)) if isinstance(recorded.data, ModelRequested) else None
