"""One tenant's own tools."""

from __future__ import annotations

import asyncio
import sys
from datetime import date
from pathlib import Path

from pydantic import BaseModel

from treadle import Context, Hint, Ok, tool


class Booking(BaseModel):
    room: str
    day: date


@tool(idempotent=True)
def book(booking: Booking, json: bool = False) -> Booking | str | Ok | Hint:
    """Answers in several ways."""
    if booking.room == "attic":
        return Hint(hint_kind="fetch", message="There is no attic.")
    if booking.room == "any":
        return Ok(text="These are free.", rows=[{"room": "den"}])
    return booking if json else f"{booking.room} on {booking.day:%A}"


@tool(idempotent=True, secrets=["BADGE"])
def badge(context: Context, then: str = "return") -> dict:
    """Is careless with a secret."""
    if then == "raise":
        raise ValueError(f"Bad badge {context.secrets['BADGE']}")
    if then == "exit":
        sys.exit(1)
    if then == "cancel":
        raise asyncio.CancelledError
    return {
        "who": [context.tenant, context.user],
        "badge": context.secrets["BADGE"],
        "size": len(context.secrets["BADGE"]),
    }


def _work(folder: str, context: Context) -> str:
    with Path(folder, "runs").open("a") as runs:
        print(context.key, file=runs)
    context.display.progress("Working", 1, 2)
    while not Path(folder, "released").exists():
        if context.stopped.wait(0.02):
            Path(folder, "stopped").touch()
            break
    return "Done."


@tool(idempotent=False)
def pay(folder: str, context: Context) -> str:
    """Blocks until it is released."""
    return _work(folder, context)


@tool(idempotent=True)
def count(folder: str, context: Context) -> str:
    """Blocks until it is released."""
    return _work(folder, context)
