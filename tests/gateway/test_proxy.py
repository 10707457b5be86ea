"""Tokens pass through a reverse proxy as they are sent."""

import socket
import subprocess
from contextlib import suppress

import httpx
import pytest

from tests.support.api import Api
from tests.support.waiting import eventually
from treadle.testing import Gate, Reply
from treadle_local.conda import installed

CONFIG = """
user root; daemon off; master_process off; pid {folder}/pid; error_log stderr;
events {{}}
http {{
    access_log off; gzip on; gzip_types *; gzip_proxied any;
    server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {gateway}; }} }}
}}
"""


@pytest.fixture
async def proxy_url(platform, tmp_path):
    """nginx with its default buffering, and compression on."""
    prefix = installed("nginx", ["nginx ==1.31.1"], otherwise="leave this test out").parent
    (prefix / "var/tmp/nginx").mkdir(parents=True, exist_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (config := tmp_path / "nginx.conf").write_text(CONFIG.format(folder=tmp_path, port=port, gateway=platform.url))

    async def answers():
        with suppress(httpx.ConnectError):
            return (await platform.http.get(f"http://127.0.0.1:{port}/healthz")).is_success

    with subprocess.Popen([prefix / "sbin/nginx", "-p", prefix, "-e", "stderr", "-c", config]) as nginx:
        try:
            await eventually(answers)
            yield f"http://127.0.0.1:{port}"
        finally:
            nginx.kill()


async def test_the_first_token_arrives_before_the_second_is_sent(platform, api, model, proxy_url):
    gate, proxied = Gate(), Api(platform.http, proxy_url, api.key)
    model.script, conversation = [Reply("One two", hold=gate)], await proxied.conversation()
    async with proxied.stream(conversation) as stream:
        await proxied.send(conversation, "Count")
        assert (await stream.until("text_delta"))["data"]["text"].strip() == "One"
        gate.open()
        await stream.until("done", end_reason="completed")
