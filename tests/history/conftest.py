import pytest

from tests.runtime.conftest import service
from tests.support.platform import SERVICES, running_platform

__all__ = ["service"]


@pytest.fixture(scope="package")
async def platform(servers, shared_model, tmp_path_factory):
    """Two gateways and two turn engines, and a collector that waits only seconds."""
    services, settings = (*SERVICES, "gateway", "turns", "probe"), {"blob_grace_seconds": 2, "sweep_seconds": 0.5}
    settings["models"] = '{"openai/scripted": {"capabilities": ["vision"]}}'
    directory = tmp_path_factory.mktemp("history")
    async with running_platform(servers, directory, shared_model, services, **settings) as running:
        await running.offers("echo", "charge", "delegate")
        yield running
