"""Many commands at once, since each waits for two synced writes."""

import asyncio
from collections.abc import Sequence

from treadle_contracts.threads import Thread
from treadle_contracts.values import Tagged
from treadle_fabric.dream.dreaming import Dreaming

_AT_ONCE = 32


async def send_all(dreaming: Dreaming, commands: Sequence[tuple[Thread, Tagged]], *, user: str) -> None:
    for start in range(0, len(commands), _AT_ONCE):
        await asyncio.gather(*(dreaming.send(*each, user=user) for each in commands[start : start + _AT_ONCE]))
