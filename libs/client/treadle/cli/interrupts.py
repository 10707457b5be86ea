"""Ctrl-C, for the moments at which it should not end the command."""

import asyncio
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def first_interrupt() -> Iterator[asyncio.Event]:
    """Within the block, the first Ctrl-C only sets the event. The next acts as it did before."""
    pressed, loop = asyncio.Event(), asyncio.get_running_loop()

    def note(*_: object) -> None:
        signal.signal(signal.SIGINT, before)
        loop.call_soon_threadsafe(pressed.set)

    before = signal.signal(signal.SIGINT, note)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, before)


def read_line(prompt: str = "") -> str | None:
    """The next line of input, or None after Ctrl-D or Ctrl-C.

    It blocks the event loop, which has nothing to do while a person is asked: a thread could not be interrupted.
    """
    interactive = prompt and sys.stdin.isatty() and sys.stdout.isatty()
    if interactive:
        with suppress(ImportError):
            import readline  # noqa: F401 - gives input() line editing and a history
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return input(prompt if interactive else "")
    except (EOFError, KeyboardInterrupt):
        if interactive:
            print()
        return None
    finally:
        signal.signal(signal.SIGINT, before)
