import pytest

from tests.sources.remote import SECRET, running_remote
from tests.support.platform import running_platform
from treadle import Client


@pytest.fixture(scope="package")
async def platform(servers, shared_model, tmp_path_factory):
    """May reach 127.0.0.1, and no other private address."""
    folder = tmp_path_factory.mktemp("sources")
    settings = {"allowed_networks": '["127.0.0.1"]', "secrets_dir": folder / "secrets", "log_level": "debug"}
    async with running_platform(servers, folder, shared_model, max_sources=2, **settings) as running:
        await running.offers("call_source")
        yield running


@pytest.fixture
async def api(platform):
    """The admin of a new tenant, which has the secret KEY."""
    admin = await platform.member(role="admin")
    (folder := platform.settings["secrets_dir"] / admin.tenant).mkdir(parents=True)
    (folder / "KEY").write_text(f"{SECRET}\n")
    return admin


@pytest.fixture
async def remote():
    async with running_remote() as running:
        yield running


@pytest.fixture
def register(api, remote):
    async def registered(**fields):
        async with Client(api.url, api.key) as client:  # It waits out a 202 or a 503 from a busy machine.
            await client.sources.register(**remote.definition(**fields))

    return registered


@pytest.fixture
def call(api):
    return lambda conversation=None, /, **parameters: api.call(
        "call_source", conversation, source="shop", endpoint="items", parameters=parameters
    )
