"""Code that ran in the sandbox."""

from typing import Literal

from treadle_contracts.cards.base import CardData


class CodeRun(CardData):
    """Code that ran in the sandbox, and what it printed."""

    card_type = "code_run"

    language: Literal["python", "bash"]
    code: str
    output: str
    """Standard output and standard error, in order. The middle of a long one is left out."""
    value: str | None = None
    """Of Python's last statement, unless that became a dataset."""
    exit_code: int = 0
