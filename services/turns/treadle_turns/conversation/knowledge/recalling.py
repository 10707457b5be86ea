"""Asks the fabric about a message as its command is taken, so that a turn needs no further commit for it."""

import asyncio
import logging
from contextlib import suppress

from treadle_contracts.agents import TurnConfig
from treadle_contracts.conversations import ConversationInput, commands
from treadle_contracts.conversations.events import KnowledgeRecalled
from treadle_contracts.identity import Principal
from treadle_contracts.knowledge import Recall, Recollection
from treadle_contracts.problems import Refused
from treadle_contracts.queries import Ping
from treadle_contracts.threads import Input
from treadle_runtime.outages import OUTAGES
from treadle_runtime.service import Service
from treadle_turns.conversation.knowledge.recording import as_event
from treadle_turns.conversation.knowledge.tool_choice import to_choose_from
from treadle_turns.conversation.state import Conversation

logger = logging.getLogger(__name__)

MAX_CHARACTERS = 2000
"""Of a message. A small embedding model reads less than this."""
FABRIC_SHARE = 0.8
"""Of the deadline. The rest is for the way there and back, so that a part of the answer still comes in time."""


class Recalling:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._seconds = service.settings.recall_timeout_seconds
        self._unanswered: Ping | None = None
        """Set once the fabric has missed a deadline. No turn waits for it again until it has answered this."""
        service.repeat(self._listen_for_fabric, every=0.5)

    async def recall(
        self, conversation: Conversation, received: Input[ConversationInput], config: TurnConfig
    ) -> KnowledgeRecalled | None:
        command, principal = received.body, received.principal
        tools, tokens = to_choose_from(config), config.limits.recall_tokens
        if not (tokens or tools) or not principal or (text := _opening(conversation, command, principal)) is None:
            return None
        tables = command.tables if isinstance(command, commands.RunTask) else conversation.tables
        recalled = await self._ask(
            Recall(
                principal=principal,
                text=text[:MAX_CHARACTERS],
                conversation_id=received.thread.id,
                datasets=tuple(table.id for table in tables),
                tools=tools,
                tokens=tokens,
                seconds=self._seconds * FABRIC_SHARE,
            )
        )
        if tools and not recalled.tools and not conversation.chosen_tools:
            built_in_first = await self._service.registry.holders(principal.tenant)
            recalled = recalled.model_copy(update={"tools": tuple(built_in_first)})
        delegate = isinstance(command, commands.RunTask) and command.parent is not None
        return as_event(recalled, conversation, config, turn_id=received.id, delegate=delegate)

    async def _ask(self, query: Recall) -> Recollection:
        if not self._unanswered:
            try:
                async with asyncio.timeout(self._seconds):
                    return await self._service.ask(query)
            except TimeoutError:
                logger.warning("The fabric did not answer in %g s. Turns go on without it until it does", self._seconds)
                self._unanswered = Ping(principal=query.principal)
            except (Refused, *OUTAGES) as error:
                logger.info("Nothing was recalled: %r", error)
        return Recollection(warning="The fabric did not answer, so this turn goes on without what it knows.")

    async def _listen_for_fabric(self) -> None:
        if self._unanswered:
            with suppress(Refused, TimeoutError):
                async with asyncio.timeout(self._seconds):
                    await self._service.ask(self._unanswered, Recall.service)
                self._unanswered = None


def _opening(conversation: Conversation, command: ConversationInput, sender: Principal) -> str | None:
    """The text, if the command opens a turn in the sender's own conversation. What is recalled is theirs alone."""
    match command:
        case commands.RunTask() | commands.ForkConversation():
            return command.text
        case commands.SendMessage() if conversation.owner and conversation.owner.user == sender.user:
            return None if conversation.turn and command.on_busy in ("steer", "reject") else command.text
    return None
