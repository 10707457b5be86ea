"""The `treadle` command.

Every service process starts here, so `commands` only declares them, and each imports its work when it runs.
"""

from treadle.cli.commands import main

__all__ = ["main"]
