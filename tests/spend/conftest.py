"""Two turn engines, on servers of their own, since these tests flush and kill Redis."""

import pytest
import yaml

from tests.spend.rig import SETTINGS
from tests.support.platform import running_platform
from tests.support.servers import servers as start_servers


@pytest.fixture(scope="package")
async def rig(shared_model, tmp_path_factory):
    directory = tmp_path_factory.mktemp("spend")
    models = {name: {"url": shared_model.url} | entry for name, entry in SETTINGS["models"].items()}
    (config := directory / "treadle.yaml").write_text(yaml.safe_dump(SETTINGS | {"models": models}))
    with start_servers(tmp_path_factory.mktemp("servers")) as servers:
        async with running_platform(servers, directory, shared_model, ("gateway",), config=config) as running:
            yield running


@pytest.fixture
async def platform(rig):
    await rig.start(*["turns"] * (2 - len(rig.running("turns"))))
    return rig


@pytest.fixture
async def api(platform):
    return await platform.member()
