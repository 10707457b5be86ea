from typing import Annotated

from fastapi import APIRouter, Header, Response

from treadle_contracts import conversations as words
from treadle_contracts.api import CancelAccepted, Cancellation, Created, NewConversation, NewMessage, TurnAccepted
from treadle_contracts.conversations import ConversationCommit, Message
from treadle_contracts.problems import Refused
from treadle_contracts.values import Page
from treadle_gateway.conversations.sse import EventStream
from treadle_gateway.http.caller import Caller, Cursor, Limit, changes, reads
from treadle_gateway.threads.viewer import Viewer

router = APIRouter(prefix="/v1/conversations", tags=["conversations"])
Reader = Annotated[Caller, reads("conversations.read")]
Writer = Annotated[Caller, changes("conversations.write")]


@router.post("", status_code=201, responses={202: {"model": Created, "description": "Stored, and not yet decided"}})
async def create_conversation(caller: Writer, response: Response, body: NewConversation | None = None) -> Created:
    thread = caller.new_thread("conversation")
    if not await caller.gateway.commands.send(caller.command(thread, "start", words.StartConversation())):
        response.status_code = 202
    return Created(id=thread.id)


@router.post("/{id}/messages", status_code=202)
async def send_message(id: str, body: NewMessage, caller: Writer) -> TurnAccepted:
    """Starts a turn, once those before it have ended."""
    command = caller.command(await caller.thread(id, "conversation"), "turn", words.SendMessage(text=body.text))
    await caller.gateway.commands.send(command)
    return TurnAccepted(turn_id=command.id)


@router.get("/{id}/messages")
async def list_messages(id: str, caller: Reader, cursor: Cursor = 0, limit: Limit = 100) -> Page[Message]:
    """Oldest first."""
    await caller.thread(id, "conversation")
    query = words.ListMessages(principal=caller.principal, conversation_id=id, cursor=cursor, limit=limit)
    return await caller.gateway.service.ask(query)


@router.post("/{id}/cancel", status_code=202)
async def cancel_turn(id: str, caller: Writer, body: Cancellation | None = None) -> CancelAccepted:
    """Cancels `turn_id`, by default the latest accepted. A turn that has ended stays as it ended."""
    gateway, thread, turn_id = caller.gateway, await caller.thread(id, "conversation"), body.turn_id if body else None
    position = await gateway.commands.send(caller.command(thread, "cancel", words.CancelTurn(turn_id=turn_id)))
    if position and (entry := await gateway.service.log.next(thread, ConversationCommit, after=position - 1)):
        turn_id = next(e.data.turn_id for e in entry.commit.events if isinstance(e.data, words.CancelRequested))
    return CancelAccepted(turn_id=turn_id)


@router.get("/{id}/stream", response_class=EventStream)
async def stream_conversation(
    id: str, caller: Reader, last_event_id: Annotated[str, Header(pattern=r"^([0-9]{1,15}\.[0-9]{1,6})?$")] = ""
) -> EventStream:
    """Display frames from the start, or from after `Last-Event-ID`. The stream stays open."""
    service, thread = caller.gateway.service, await caller.thread(id, "conversation")
    sequence, index = map(int, (last_event_id or "0.0").split("."))
    if sequence and sequence > await service.log.length(thread):
        raise Refused(422, "unknown_event_id", f"This conversation has no event {sequence} to resume from.")
    start = await service.log.seek(thread, sequence)
    viewer = Viewer(service, caller.gateway.feed, thread, ConversationCommit, after=start)
    return EventStream(viewer.follow(), after=(sequence, index))
