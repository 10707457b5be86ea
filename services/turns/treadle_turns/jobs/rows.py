"""The table of jobs, and what conversations' commits change in it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import BigInteger, Boolean, DateTime, Text, bindparam, column, table
from sqlalchemy.ext.asyncio import AsyncConnection

from treadle_contracts.conversations import ConversationCommit, ConversationEvent, events
from treadle_contracts.display import display
from treadle_contracts.jobs import ending
from treadle_contracts.progress import Progress
from treadle_contracts.threads import CommandRefused
from treadle_contracts.tools import Err, ToolResult
from treadle_contracts.values import Json, storable
from treadle_runtime.log import Entry

JOBS = table(
    "jobs",
    column("tenant", Text),
    column("conversation_id", Text),
    column("call_id", Text),
    column("owner", Text),
    column("position", BigInteger),
    column("tool", Text),
    column("alone", Boolean),  # Its conversation was begun for it, and has had no turn.
    column("status", Text),
    column("progress", Text),
    column("submitted_at", DateTime(timezone=True)),
    column("finished_at", DateTime(timezone=True)),
    column("result_position", BigInteger),  # Results are read from the log, and not copied.
)
_UNFINISHED = dict.fromkeys(("progress", "finished_at", "result_position"))


def result_of(event: ConversationEvent) -> tuple[str, ToolResult] | None:
    """With its call's id. A job that was accepted while the turn engine was down may yet end in a refusal."""
    match event:
        case events.ToolCallFinished(turn_id=None):
            return event.call_id, event.result
        case CommandRefused(problem=problem) if event.command_id.startswith("call_"):
            return event.command_id, Err(
                err_kind="internal" if problem.status >= 500 else "denied", message=problem.detail
            )
    return None


@dataclass
class _Changes:
    added: list[Json] = field(default_factory=list)
    moved: dict[tuple[str, str], Json] = field(default_factory=dict)
    chats: list[Json] = field(default_factory=list)
    erased: list[Json] = field(default_factory=list)

    def take(self, position: int, commit: ConversationCommit) -> None:
        received = commit.input
        key = {"tenant": received.thread.tenant, "conversation_id": received.thread.id}
        if received.principal and received.id.startswith("call_") and not received.effect:
            tool = storable(getattr(received.body, "name", ""))
            job = {"call_id": received.id, "owner": received.principal.user, "position": position, "tool": tool}
            began = {"alone": commit.events[0].sequence == 1, "status": "queued", "submitted_at": received.at}
            self.added.append(key | job | began)
        for recorded in commit.events[commit.copied :]:
            if isinstance(event := recorded.data, events.ConversationErased):
                self.erased.append(key)
            elif isinstance(event, events.MessageAccepted):
                self.chats.append(key)
            elif finished := result_of(event):
                self._move(key, finished[0], ending(finished[1]), finished_at=recorded.at, result_position=position)
            else:
                self._follow(key, event)

    def _follow(self, key: Json, event: ConversationEvent) -> None:
        match event:
            case events.ApprovalRequested(turn_id=None):
                self._move(key, event.call_id, "awaiting_approval")
            case events.ApprovalDecided(turn_id=None):
                self._move(key, event.call_id, "queued")
            case events.ChildStarted(turn_id=None) | events.QuestionPut(turn_id=None):
                shown = (Progress.model_validate(frame.data) for frame in display(event) if frame.type == "progress")
                self._move(key, event.call_id, "running", progress=next(map(Progress.model_dump_json, shown), None))

    def _move(self, key: Json, call_id: str, status: str, **more: object) -> None:
        self.moved[key["conversation_id"], call_id] = key | {"call_id": call_id, "status": status} | _UNFINISHED | more


async def track_jobs(connection: AsyncConnection, entries: Sequence[Entry[ConversationCommit]]) -> None:
    changes = _Changes()
    for position, commit in entries:
        changes.take(position, commit)
    if changes.added:
        await connection.execute(JOBS.insert(), changes.added)
    given = {each.name: bindparam(f"given_{each.name}", type_=each.type) for each in JOBS.c}
    within = (JOBS.c.tenant == given["tenant"]) & (JOBS.c.conversation_id == given["conversation_id"])
    move = JOBS.update().where(within, JOBS.c.call_id == given["call_id"])
    for statement, rows in (
        (move.values({name: given[name] for name in ("status", *_UNFINISHED)}), list(changes.moved.values())),
        (JOBS.update().where(within, JOBS.c.alone).values(alone=False), changes.chats),
        (JOBS.delete().where(within), changes.erased),
    ):
        if rows:
            await connection.execute(statement, [{f"given_{name}": row[name] for name in row} for row in rows])
