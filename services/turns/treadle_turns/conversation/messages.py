"""The projection behind a conversation's list of messages."""

from collections.abc import Iterator, Sequence

from sqlalchemy import BigInteger, DateTime, Text, column, func, select, table
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.conversations import ConversationCommit
from treadle_contracts.conversations.events import MessageAccepted, ModelResponded
from treadle_contracts.conversations.views import ListMessages, Message
from treadle_contracts.values import Json, Page
from treadle_runtime.database import Database
from treadle_runtime.log import Entry
from treadle_runtime.projections import Projection
from treadle_runtime.service import Service

MAX_PAGE_BYTES = 8 * 2**20

MESSAGES = table(
    "messages",
    column("tenant", Text),
    column("conversation_id", Text),
    column("sequence", BigInteger),
    column("id", Text),
    column("turn_id", Text),
    column("role", Text),
    column("text", Text),
    column("at", DateTime(timezone=True)),
)


class Messages:
    def __init__(self, service: Service, database: Database) -> None:
        self._projection = Projection(
            service, database, name="messages", kind="conversation", commit_type=ConversationCommit, apply=_apply
        )

    async def list(self, query: ListMessages) -> Page[Message]:
        wanted = (
            (MESSAGES.c.tenant == query.principal.tenant)
            & (MESSAGES.c.conversation_id == query.conversation_id)
            & (MESSAGES.c.sequence > query.cursor)
        )
        size = func.octet_length(MESSAGES.c.text)
        before = func.sum(size).over(order_by=MESSAGES.c.sequence) - size
        more = func.lead(MESSAGES.c.sequence).over(order_by=MESSAGES.c.sequence).is_not(None)
        sized = select(MESSAGES, before.label("before"), more.label("more")).where(wanted)
        page = sized.order_by(MESSAGES.c.sequence).limit(query.limit).subquery()
        async with self._projection.current() as connection:
            found = select(page).where(page.c.before < MAX_PAGE_BYTES).order_by(page.c.sequence)
            rows = (await connection.execute(found)).all()
        items = [Message.model_validate(row, from_attributes=True) for row in rows]
        return Page(items=items, next_cursor=str(rows[-1].sequence) if rows and rows[-1].more else None)


async def _apply(connection: AsyncConnection, entries: Sequence[Entry[ConversationCommit]]) -> None:
    if rows := [row for _, commit in entries for row in _rows(commit)]:
        await connection.execute(MESSAGES.insert(), rows)


def _rows(commit: ConversationCommit) -> Iterator[Json]:
    thread = commit.input.thread
    for recorded in commit.events:
        place = {
            "tenant": thread.tenant,
            "conversation_id": thread.id,
            "sequence": recorded.sequence,
            "at": recorded.at,
        }
        match recorded.data:
            case MessageAccepted(turn_id=turn_id, text=text):
                yield place | {"id": f"{turn_id}.user", "turn_id": turn_id, "role": "user", "text": text}
            case ModelResponded(turn_id=turn_id, step=step, message=message) if message.text:
                yield place | {"id": f"{turn_id}.{step}", "turn_id": turn_id, "role": "assistant", "text": message.text}
