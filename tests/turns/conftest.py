import pytest

from tests.support.api import end_reason
from treadle.testing import Reply


@pytest.fixture
async def conversation(api, model):
    """Whatever a test did to it, the conversation must take one more message."""
    conversation = await api.conversation()
    yield conversation
    model.script = [Reply("Still here.")]
    assert end_reason(await api.turn(conversation, "And now?")) == "completed"
