"""What the stack tells the person who started it."""

from contextlib import suppress


def say(message: str) -> None:
    # A closed terminal or pipe must not stop the supervisor, least of all halfway through a shutdown.
    with suppress(OSError):
        print(message, flush=True)
