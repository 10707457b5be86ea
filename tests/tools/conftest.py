from collections.abc import AsyncIterator
from contextlib import aclosing

import pytest

from treadle_tools.workers.pool import Workers


@pytest.fixture(scope="session")
async def workers() -> AsyncIterator[Workers]:
    async with aclosing(Workers(2)) as pool:
        yield pool
