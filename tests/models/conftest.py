from collections.abc import AsyncIterator, Iterator

import pytest

from tests.models.asking import Endpoint
from treadle.testing import ScriptedModel
from treadle_turns.models.client import Models


@pytest.fixture(scope="package")
async def models() -> AsyncIterator[Models]:
    async with Models(timeout_seconds=60) as models:
        yield models


@pytest.fixture
def scripted() -> Iterator[ScriptedModel]:
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def direct(models: Models, scripted: ScriptedModel) -> Endpoint:
    return Endpoint(models, scripted, "openai/scripted")


@pytest.fixture(params=["openai/scripted", "hosted_vllm/scripted"], ids=["direct", "litellm"])
def endpoint(request: pytest.FixtureRequest, models: Models, scripted: ScriptedModel) -> Endpoint:
    """The same scripted server, reached by each path in turn."""
    return Endpoint(models, scripted, request.param)
