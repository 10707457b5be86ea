import pytest

from tests.support.platform import SERVICES, running_platform
from tests.support.probe import Traces
from treadle import Client

SETTINGS = """
tool_slots: 4
max_running_calls: 5
circuit_failures: 2
circuit_rest_seconds: 2
tenants:
  small: {max_queued_calls: 3, max_running_calls: 1}
"""


@pytest.fixture(scope="package")
async def platform(servers, shared_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")
    (config := folder / "treadle.yaml").write_text(SETTINGS)
    async with running_platform(servers, folder, shared_model, (*SERVICES, "probe"), config=config) as running:
        await running.offers("look", "query")
        yield running


@pytest.fixture
def traces(platform):
    return Traces(platform.settings["work_dir"])


@pytest.fixture
async def client(api):
    async with Client(api.url, api.key) as client:
        yield client


@pytest.fixture
async def operator(platform):
    async with Client(platform.url, platform.key) as client:
        yield client
