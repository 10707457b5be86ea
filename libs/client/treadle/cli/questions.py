"""What a command asks of the person at the terminal."""

import json
import sys

from pydantic import ValidationError

from treadle.cli.interrupts import read_line
from treadle.terminal.errors import CommandError
from treadle.terminal.screen import Screen
from treadle_contracts.api import Verdict
from treadle_contracts.values import Json


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask_line(screen: Screen, question: str) -> str | None:
    """None after Ctrl-D or Ctrl-C."""
    screen.write(f"{question} ")
    line = read_line()
    if line is None:
        screen.line()
    return line and line.strip()


def ask_verdict(screen: Screen) -> Verdict | None:
    """Nothing is approved by default, so a stray Enter asks again."""
    while (choice := ask_line(screen, "Run it? [y]es, [n]o, [e]dit the arguments:")) is not None:
        match choice.lower():
            case "y" | "yes":
                return Verdict(approved=True)
            case "n" | "no":
                reason = ask_line(screen, "Why not? (for the model; optional):")
                return Verdict(approved=False, reason=(reason or "")[:2000] or None)
            case "e" | "edit" if typed := ask_line(screen, "All the arguments, as a JSON object:"):
                try:
                    return Verdict(approved=True, arguments=parse_arguments(typed))
                except ValueError as mistake:
                    screen.line(str(mistake), "red")
    return None


def parse_arguments(text: str) -> Json:
    try:
        arguments = Verdict(approved=True, arguments=json.loads(text)).arguments
    except (json.JSONDecodeError, RecursionError, ValidationError):
        arguments = None
    if arguments is None:
        raise ValueError('The arguments must be one JSON object, such as {"sql": "SELECT 1"}.')
    return arguments


def confirm_erasure(screen: Screen, name: str) -> None:
    if not can_ask():
        raise CommandError("Erasing cannot be undone, and there is no terminal to ask at. Add --yes to go ahead.")
    if (ask_line(screen, f'Erase "{name}" for good? [y/N]') or "").lower() not in {"y", "yes"}:
        raise CommandError("Nothing was erased.")
