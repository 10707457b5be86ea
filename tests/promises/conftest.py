import pytest

from tests.support.platform import running_platform
from tests.support.probe import Traces
from tests.support.servers import servers as start_servers


@pytest.fixture(scope="package")
def own_servers(tmp_path_factory):
    """These tests kill servers too, so they share none with the rest."""
    with start_servers(tmp_path_factory.mktemp("servers")) as running:
        yield running


@pytest.fixture(scope="package")
async def rig(own_servers, shared_model, tmp_path_factory):
    async with running_platform(own_servers, tmp_path_factory.mktemp("rig"), shared_model, services=()) as running:
        yield running


@pytest.fixture
def replicas():
    return 2


@pytest.fixture
async def platform(rig, replicas):
    """That many replicas of each service, whatever the test before did to them."""
    names = ("gateway", "turns", "tools", "fabric", "probe")
    for name in names:
        for extra in rig.running(name)[replicas:]:
            extra.kill()
    await rig.start(*(name for name in names for _ in range(replicas - len(rig.running(name)))))
    await rig.offers("look", "query")
    return rig


@pytest.fixture
def traces(rig):
    return Traces(rig.settings["work_dir"])
