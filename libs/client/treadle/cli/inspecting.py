"""`treadle log` and `treadle replay`."""

from treadle.replay import ReplayError, replay
from treadle.sdk import Client
from treadle.terminal.errors import CommandError
from treadle.terminal.events import show_event
from treadle.terminal.replays import show_replay
from treadle.terminal.screen import Screen


async def print_log(client: Client, thread_id: str, *, follow: bool, as_json: bool) -> None:
    screen = Screen()
    async for event in client.threads.events(thread_id, follow=follow):
        if as_json:
            screen.json(event)
        else:
            show_event(screen, event, clip=screen.is_terminal)


async def print_replay(client: Client, thread_id: str, at: int | None, *, as_json: bool) -> None:
    commits = [commit async for commit in client.threads.commits(thread_id)]
    try:
        rebuilt = replay(thread_id, commits, at)
    except ReplayError as error:
        raise CommandError(error) from error
    if as_json:
        Screen().json(rebuilt)
    else:
        show_replay(Screen(), rebuilt)
    if differing := [str(request.sequence) for request in rebuilt.requests if not request.matches]:
        raise CommandError(
            f"These rules do not rebuild the request that was sent at event {', '.join(differing)}. "
            "Replay with the version of Treadle that ran the thread."
        )
