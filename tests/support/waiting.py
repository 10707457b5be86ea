"""Waiting on conditions."""

import asyncio
import inspect


async def eventually(condition, *, seconds=30):
    """Returns the first true value of a plain or async function."""
    async with asyncio.timeout(seconds):
        while True:
            value = condition()
            if value := await value if inspect.isawaitable(value) else value:
                return value
            await asyncio.sleep(0.02)
