"""Keep processes running: each one that dies is started again."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from treadle_local.errors import StackError
from treadle_local.processes import POLL_SECONDS, Process
from treadle_local.terminal import say

_STEADY_SECONDS = 5
_TRIES_AT_START = 3


def restart_delay(deaths_in_a_row: int) -> float:
    return 0 if deaths_in_a_row <= 1 else min(0.25 * 2 ** min(deaths_in_a_row - 2, 5), 5)


@dataclass
class _Watched:
    process: Process
    started_at: float = 0
    start_at: float | None = 0
    deaths: int = 0
    deaths_in_a_row: int = 0


class Supervisor:
    """Starts `processes` and watches them for as long as `wanted()` is true."""

    def __init__(self, processes: Sequence[Process], wanted: Callable[[], bool]) -> None:
        self._watched = [_Watched(process) for process in processes]
        self._wanted = wanted

    def start(self) -> bool:
        """Start everything at once. True when all of it answers, false if it is no longer wanted."""
        silent = [watched.process for watched in self._watched]
        began = time.monotonic()
        while self._wanted():
            for watched in self._watched:
                if self._tend(watched) and watched.deaths >= _TRIES_AT_START:
                    process = watched.process
                    raise StackError(f"{process.name} cannot start: it {process.ending()}. {process.last_words()}")
            silent = [process for process in silent if not process.program.answers()]
            if not silent:
                return True
            for process in silent:
                if time.monotonic() - began > process.program.start_seconds:
                    raise self._too_slow(process)
            time.sleep(POLL_SECONDS)
        return False

    def keep_running(self) -> None:
        while self._wanted():
            for watched in self._watched:
                try:
                    if self._tend(watched):
                        self._report(watched)
                except (OSError, StackError) as error:  # A full disk, say: the others keep running.
                    say(f"Cannot start {watched.process.name} again, and will retry: {error}")
                    watched.start_at = time.monotonic() + _STEADY_SECONDS
            time.sleep(POLL_SECONDS)

    def _tend(self, watched: _Watched) -> bool:
        """Start the process if that is due. True if it has just been found dead."""
        now = time.monotonic()
        if watched.start_at is not None:
            if now >= watched.start_at:
                watched.process.start()
                watched.started_at, watched.start_at = now, None
            return False
        if watched.process.pid is not None:
            return False
        watched.deaths += 1
        watched.deaths_in_a_row = 1 if now - watched.started_at > _STEADY_SECONDS else watched.deaths_in_a_row + 1
        watched.start_at = now + restart_delay(watched.deaths_in_a_row)
        return True

    def _report(self, watched: _Watched) -> None:
        process = watched.process
        delay = restart_delay(watched.deaths_in_a_row)
        say(f"{process.name} {process.ending()}; starting it again" + (f" in {delay:g} s" if delay else ""))
        if watched.deaths_in_a_row == _TRIES_AT_START:
            say(process.last_words())

    def _too_slow(self, process: Process) -> StackError:
        # The gateway waits for every service, so the cause may be in any log.
        tails = [watched.process.last_words(lines=3) for watched in self._watched]
        return StackError("\n".join([f"{process.name} was not ready in {process.program.start_seconds:g} s.", *tails]))
