"""A replay, section by section."""

from treadle.replay import Replay
from treadle.terminal.screen import Screen, as_json

_HEADING = "bold underline"


def show_replay(screen: Screen, replay: Replay) -> None:
    screen.line(f"State of {replay.thread_id} at event {replay.sequence} of {replay.last_sequence}", _HEADING)
    screen.line(as_json(replay.state, indent=2))

    screen.line(f"\nPending ({len(replay.pending)})", _HEADING)
    for pending in replay.pending:
        screen.row((f"{pending.sequence:>4}", "dim"), (as_json(pending.work), ""))

    screen.line(f"\nDisplay frames ({len(replay.frames)})", _HEADING)
    for frame in replay.frames:
        head = (f"{frame.cursor:>6}", "dim"), (f"{frame.type:<13}", "bold"), (f"{frame.verb:<7}", "dim")
        screen.row(*head, (as_json(frame.data), ""), clip=screen.is_terminal)

    screen.line(f"\nModel requests ({len(replay.requests)})", _HEADING)
    for request in replay.requests:
        verdict, style = ("matches", "green") if request.matches else ("DOES NOT MATCH", "bold red")
        screen.line(f"Event {request.sequence}: the rebuilt request {verdict} the hash {request.prompt_sha256}", style)
        screen.line(as_json(request.body, indent=2))
