"""The pinned build of bubblewrap, in which the tools service runs generated code."""

import sys
from pathlib import Path

from treadle_local.conda import installed
from treadle_local.errors import StackError
from treadle_local.terminal import say

_SPECS = ("bubblewrap==0.11.1",)


def bubblewrap() -> Path | None:
    """None where it cannot be had. The stack then runs without the code tools, unless PATH has a bubblewrap."""
    if sys.platform != "linux":
        say("The tools that run code are withheld, since their sandbox needs Linux.")
        return None
    try:
        return installed("bubblewrap", _SPECS, otherwise="install bubblewrap yourself, to use the code tools") / "bwrap"
    except StackError as error:
        say(str(error))
        return None
