"""A thread's events, one to a line."""

from treadle.terminal.screen import Screen, as_json
from treadle_contracts.threads import ThreadEvent

_SELDOM_READ = frozenset({"turn_id", "call_id", "principal"})


def show_event(screen: Screen, event: ThreadEvent, *, clip: bool) -> None:
    # A line may be clipped, so the long ids go last.
    fields = sorted(event.data.items(), key=lambda field: field[0] in _SELDOM_READ)
    screen.row(
        (f"{event.sequence:>4}", "dim"),
        (event.at.astimezone().time().isoformat("milliseconds"), "dim"),
        (f"{event.type:<20}", "bold"),
        (" ".join(f"{name}={as_json(value)}" for name, value in fields if value is not None), ""),
        clip=clip,
    )
