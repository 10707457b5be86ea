import pytest

from tests.client.command import Command
from tests.client.relay import relay_to
from treadle import Client


@pytest.fixture
async def client(api):
    async with Client(api.url, api.key) as client:
        yield client


@pytest.fixture
async def conversation(client):
    return (await client.conversations.create()).id


@pytest.fixture
async def relay(api):
    async with relay_to(api.url) as relay:
        yield relay


@pytest.fixture
async def relayed(relay, api):
    """The same user as `client`, through the relay."""
    async with Client(relay.url, api.key) as client:
        yield client


@pytest.fixture
async def treadle(api, tmp_path):
    """The command, as the same user as `client`."""
    async with Command(tmp_path, TREADLE_URL=api.url, TREADLE_API_KEY=api.key) as command:
        yield command


@pytest.fixture
def pets(tmp_path):
    file = tmp_path / "pets.csv"
    file.write_text("kind,legs\ncat,4\nhen,2\ndog,4\n")
    return file
