import base64
import hashlib
import json

import pytest

from tests.support.api import end_reason
from tests.support.platform import running_platform
from treadle.testing import Refusal, Reply
from treadle_contracts.images import MAX_IMAGE_BYTES
from treadle_contracts.models import prompt_sha256

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 200
SHA256 = hashlib.sha256(PNG).hexdigest()


def encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


@pytest.fixture(scope="module")
async def platform(servers, shared_model, tmp_path_factory):
    seeing = {"capabilities": ["vision"], "fallbacks": ["openai/blind"]}
    models = json.dumps({"openai/scripted": seeing, "openai/blind": {"url": shared_model.url}})
    directory, services = tmp_path_factory.mktemp("images"), ("gateway", "turns")
    async with running_platform(servers, directory, shared_model, services, models=models) as running:
        yield running


async def test_the_model_gets_the_bytes_and_the_log_only_their_name(api, model):
    model.script = [Reply("A chart."), Reply("Blue.")]
    conversation = await api.conversation()
    await api.turn(conversation, f"blob:{SHA256}", images=[f"data:image/jpeg;base64,{encoded(PNG)}"])
    await api.turn(conversation, "What colour?")

    first, second = model.requests
    text, image = first["messages"][-1]["content"]
    assert (text["text"], image["image_url"]["url"]) == (f"blob:{SHA256}", f"data:image/png;base64,{encoded(PNG)}")
    assert second["messages"][: len(first["messages"])] == first["messages"]
    image["image_url"]["url"] = f"blob:{SHA256}"
    assert (await api.events(conversation, "model_requested"))[0]["prompt_sha256"] == prompt_sha256(first)
    assert encoded(PNG)[:100] not in json.dumps(await api.events(conversation))


async def test_an_image_is_served_only_from_a_conversation_that_has_it(platform, api, model):
    model.script = [Reply("A chart.")]
    conversation, other = await api.conversation(), await api.conversation()
    await api.turn(conversation, "Look", images=[encoded(PNG)])
    fork = (await api.post(f"/v1/conversations/{conversation}/fork"))["id"]

    await api.get(f"/v1/conversations/{other}/images/{SHA256}", expect=404)
    await (await platform.member(api.tenant)).get(f"/v1/conversations/{conversation}/images/{SHA256}", expect=404)
    await api.request("DELETE", f"/v1/conversations/{conversation}")
    await api.get(f"/v1/conversations/{conversation}/images/{SHA256}", expect=(404, 410))
    served = await api.request("GET", f"/v1/conversations/{fork}/images/{SHA256}")
    assert (served.headers["content-type"], served.content) == ("image/png", PNG)


async def test_a_model_that_cannot_see_is_refused_images_and_as_a_fallback_is_told_of_them(api, model):
    model.script = [Refusal(401, "No"), Reply("I cannot see it.")]
    conversation, message = await api.conversation(), {"text": "Look", "images": [encoded(PNG)]}

    path = f"/v1/conversations/{conversation}/messages"
    assert (await api.post(path, message | {"model": "openai/blind"}, expect=422))["code"] == "no_vision"
    assert end_reason(await api.turn(conversation, **message)) == "completed"
    assert model.requests[1]["messages"][-1]["content"] == "Look\n\n(The user attached an image, which you cannot see.)"


async def test_the_largest_image_is_taken(api, model):
    model.script = [Reply("Big.")]
    frames = await api.turn(await api.conversation(), "Look", images=[encoded(PNG.ljust(MAX_IMAGE_BYTES))])
    assert end_reason(frames) == "completed"


@pytest.mark.parametrize(
    ("images", "status", "said"),
    [
        (lambda: ["cat.png"], 422, "images[0] is neither base64"),
        (lambda: ["é\ud800"], 422, "images"),
        (lambda: [encoded(PNG), "data:image/png;base64," + encoded(b"<svg/>")], 422, "images[1] is not a PNG"),
        (lambda: [encoded(PNG)] * 9, 422, "at most 8"),
        (lambda: [encoded(PNG.ljust(MAX_IMAGE_BYTES + 1))], 413, "Scale it down"),
        (lambda: [encoded(PNG.ljust(4 * 2**20 + 1))] * 4, 413, "in all"),
    ],
)
async def test_bad_images_are_refused(api, images, status, said):
    path = f"/v1/conversations/{await api.conversation()}/messages"
    assert said in (await api.post(path, {"text": "Look", "images": images()}, expect=status))["detail"]
