"""The Display Protocol: what a viewer is shown for each stored event and each live delta."""

from typing import Any, Literal

from treadle_contracts import conversations as events
from treadle_contracts.threads import CommandRefused
from treadle_contracts.values import Json, Tagged, Value

FrameType = Literal[
    "text_delta", "text_complete", "reasoning", "tool_call", "tool_result", "busy", "idle",
    "status", "progress", "card", "error", "warning", "cost", "done",
]  # fmt: skip
Channel = Literal["chat", "activity", "artifact", "meta"]
Verb = Literal["append", "update", "replace", "clear"]
Priority = Literal["low", "normal", "high"]


class Frame(Value):
    type: FrameType
    channel: Channel
    scope: str = "main"
    verb: Verb = "append"
    priority: Priority = "normal"
    display_id: str
    """Frames with the same id act on the same thing on the screen, as their verb says."""
    data: Json


class Delta(Value):
    """A piece of a model's output, sent while it streams and kept for minutes."""

    effect: int
    """The sequence of the model request. The delta is stale once the thread no longer awaits it."""
    turn_id: str
    step: int
    part: Literal["text", "reasoning"]
    attempt: int
    """Greater for each new try at the same step."""
    offset: int
    """How many code points of this attempt came before."""
    text: str


def display_delta(delta: Delta) -> Frame:
    # The first delta replaces, so a new attempt or a resumed stream starts the text again and never doubles it.
    verb: Verb = "append" if delta.offset else "replace"
    frame_type: FrameType = "text_delta" if delta.part == "text" else "reasoning"
    return _output(frame_type, verb, delta.turn_id, delta.step, delta.text, attempt=delta.attempt, offset=delta.offset)


def display(event: Tagged) -> list[Frame]:
    """Stateless, so that any gateway can resume a stream from any event."""
    match event:
        case events.DatasetAttached(dataset_id=dataset_id, table=table):
            card = {"type": "dataset", "data": {"id": dataset_id, **table.model_dump(mode="json", exclude={"parquet"})}}
            return [Frame(type="card", channel="chat", display_id=dataset_id, data=card)]
        case events.MessageAccepted(turn_id=turn_id, text=text):
            data = {"turn_id": turn_id, "status": "accepted", "text": text}
            return [Frame(type="status", channel="chat", display_id=f"{turn_id}.user", data=data)]
        case events.TurnStarted(turn_id=turn_id):
            return [_meta("busy", turn_id)]
        case events.ModelResponded():
            return _response(event)
        case events.ModelCallFailed(turn_id=turn_id, step=step, retry_at=retry_at) if retry_at:
            data = {"code": event.code, "message": event.message, "retry_at": retry_at.isoformat()}
            return [*_cleared(turn_id, step), _notice("warning", turn_id, data)]
        case events.ModelCallFailed(turn_id=turn_id, step=step):
            return _cleared(turn_id, step)
        case events.UsageRecorded(turn_id=turn_id, usage=usage):
            cost = {"turn_id": turn_id, "model": event.model, **usage.model_dump()}
            return [Frame(type="cost", channel="meta", priority="low", display_id=f"cost.{event.request}", data=cost)]
        case events.ToolCallRequested():
            return [_tool("tool_call", "append", event, arguments=event.arguments)]
        case events.ToolCallFinished():
            return [_tool("tool_result", "update", event, result=event.result.model_dump(mode="json"))]
        case events.TurnEnded():
            return _ending(event)
        case CommandRefused():
            return _refusal(event)
    return []


def _response(event: events.ModelResponded) -> list[Frame]:
    turn_id, step, message = event.turn_id, event.step, event.message
    frames = _cleared(turn_id, step) if event.restarted else []
    if message.reasoning:
        frames.append(_output("reasoning", "replace", turn_id, step, message.reasoning))
    if message.text:
        frames.append(_output("text_complete", "replace", turn_id, step, message.text))
    if event.finish_reason in {"length", "content_filter"}:
        cut = {"code": event.finish_reason, "message": f"The provider cut this reply short ({event.finish_reason})."}
        frames.append(_notice("warning", turn_id, cut))
    return frames


def _ending(event: events.TurnEnded) -> list[Frame]:
    turn_id = event.turn_id
    frames = _cleared(turn_id, event.dropped_step) if event.dropped_step else []
    if event.error:
        frames.append(_notice("error", turn_id, event.error.model_dump()))
    return [*frames, _meta("idle", turn_id), _meta("done", turn_id, end_reason=event.end_reason)]


def _refusal(event: CommandRefused) -> list[Frame]:
    error = {"kind": "refused", "code": event.problem.code, "message": event.problem.detail}
    if not event.command_id.startswith("turn_"):
        return [_notice("error", None, error)]
    # Its sender may have had a 202, and be waiting for this turn to end.
    return [_notice("error", event.command_id, error), _meta("done", event.command_id, end_reason="error")]


def _output(frame_type: FrameType, verb: Verb, turn_id: str, step: int, text: str, **more: int) -> Frame:
    thinking = frame_type == "reasoning"
    return Frame(
        type=frame_type,
        channel="activity" if thinking else "chat",
        verb=verb,
        display_id=f"{turn_id}.{step}.reasoning" if thinking else f"{turn_id}.{step}",
        data={"turn_id": turn_id, "text": text, **more},
    )


def _cleared(turn_id: str, step: int) -> list[Frame]:
    return [_output("reasoning", "clear", turn_id, step, ""), _output("text_delta", "clear", turn_id, step, "")]


def _tool(
    frame_type: FrameType, verb: Verb, call: events.ToolCallRequested | events.ToolCallFinished, **more: Any
) -> Frame:
    data = {"turn_id": call.turn_id, "call_id": call.call_id, "name": call.name, **more}
    scope = f"tool:{call.name}"
    return Frame(type=frame_type, channel="activity", scope=scope, verb=verb, display_id=call.call_id, data=data)


def _notice(frame_type: FrameType, turn_id: str | None, data: Json) -> Frame:
    display_id = f"{turn_id}.{frame_type}" if turn_id else frame_type
    data = {"turn_id": turn_id, **data}
    return Frame(type=frame_type, channel="chat", priority="high", display_id=display_id, data=data)


def _meta(frame_type: FrameType, turn_id: str, **more: str) -> Frame:
    return Frame(type=frame_type, channel="meta", verb="replace", display_id=turn_id, data={"turn_id": turn_id, **more})
