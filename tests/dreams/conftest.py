import pytest

from tests.dreams.seeding import warm
from treadle import Client


@pytest.fixture(scope="package")
async def dreamer(platform):
    """The dream's process, beside the shared platform."""
    [replica] = await platform.start("dream")
    await warm(await platform.member())
    yield replica
    replica.kill()


@pytest.fixture
async def admin(platform, dreamer):
    """Of a new tenant, with the SDK as `sdk`."""
    api = await platform.member(role="admin")
    async with Client(api.url, api.key) as api.sdk:
        yield api
