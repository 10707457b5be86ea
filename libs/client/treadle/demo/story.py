"""Ask about a file, kill the turn engine while it answers, and read what the log says happened."""

import asyncio
import os
import signal
from datetime import UTC, datetime
from importlib import resources
from pathlib import Path
from tempfile import TemporaryDirectory

from treadle.demo.stack import Stack, running_stack
from treadle.sdk import Client
from treadle.terminal.activity import describe_dataset
from treadle.terminal.answers import Answer
from treadle.terminal.errors import CommandError
from treadle.terminal.events import show_event
from treadle.terminal.screen import Screen
from treadle.terminal.transcript import Transcript

QUESTION = "What is the average body mass of each species?"
_STEP = "bold"


def run_demo() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)  # So that these clean up as Ctrl-C does.
    screen = Screen()
    screen.line("1. Start NATS, Postgres, Redis, a model and Treadle's services, in a temporary folder", _STEP)
    with TemporaryDirectory(prefix="treadle-demo-") as data, running_stack(Path(data)) as stack:
        asyncio.run(_tell(stack, screen))
    screen.line("\nEverything has stopped. For your own files: `treadle up`, then `treadle chat --file FILE`.")


async def _tell(stack: Stack, screen: Screen) -> None:
    transcript = Transcript(screen, screen, live=True)
    async with Client(stack.url, stack.key) as client:
        screen.line("\n2. Upload the Palmer penguins (CC0; Kristen Gorman and Palmer Station LTER)", _STEP)
        conversation = await client.conversations.create()
        with resources.as_file(resources.files("treadle.demo") / "penguins.csv") as penguins:
            transcript.note(describe_dataset(await client.datasets.upload(penguins, conversation_id=conversation.id)))

        screen.line(f"\n3. Ask: {QUESTION}", _STEP)
        transcript.note("A model that runs on a small CPU can be silent for half a minute before each reply.")
        turn = await client.conversations.send(conversation.id, QUESTION)
        answer, killed_at = Answer(conversation.id, turn.id), None
        async for frame in turn.frames():
            answer.take(frame)
            transcript.show(frame)
            # After a tool's result the model has yet to be heard. A model that calls no tool is caught as it speaks.
            if killed_at is None and frame.type in {"tool_result", "text_delta"}:
                killed_at = _kill_turn_engine(stack, transcript)

        screen.line("\n4. Read the thread's log", _STEP)
        events = [event async for event in client.threads.events(conversation.id)]
    for event in events:
        show_event(screen, event, clip=True)
    if answer.shortfall:
        raise CommandError(answer.shortfall)
    ended_at = next(event.at for event in events if event.type == "turn_ended")
    screen.line(f"\n{verdict(killed_at, ended_at)}\n", _STEP)


def _kill_turn_engine(stack: Stack, transcript: Transcript) -> datetime:
    pid = stack.pid("turns")
    os.kill(pid, signal.SIGKILL)
    killed_at = datetime.now(UTC)
    transcript.note(f"Sent SIGKILL to the turn engine (pid {pid}).", "bold red")
    return killed_at


def verdict(killed_at: datetime | None, ended_at: datetime) -> str:
    """Frames trail the log, so only the log's own times can say whether the kill came before the end."""
    if killed_at is None or ended_at <= killed_at:
        return "The model answered before the turn engine could be killed, so this run shows no recovery."
    seconds = (ended_at - killed_at).total_seconds()
    return f"The turn engine was killed mid-turn. A new one read the log and finished the turn {seconds:.1f} s later."
