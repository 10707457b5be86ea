import uuid

import pytest
from faststream.nats import NatsBroker

from treadle_runtime.service import Service
from treadle_runtime.settings import Settings


@pytest.fixture
async def service(servers):
    """The runtime's parts on real servers, in this process, with nothing consuming."""
    settings = Settings(
        prefix=f"t{uuid.uuid4().hex[:10]}", redis_url=servers.redis_url, postgres_url=servers.postgres_url
    )
    async with NatsBroker(servers.nats_url, logger=None) as broker:
        service = Service("turns", settings, broker, await broker.connect())
        async with service.stack:
            await service.prepare()
            yield service
