"""The address rule is tested with no connection made, and the session only against the test's own servers."""

from ipaddress import ip_network

import aiohttp
import pytest
from yarl import URL

from tests.sources.remote import running_remote
from treadle_runtime.egress import ForbiddenAddress, guarded_session, may_connect, same_origin

NOT_PUBLIC = """
    127.0.0.1 127.8.9.1 0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1 192.0.0.192 198.18.0.1
    168.63.129.16 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 2001:db8::1
    ::ffff:127.0.0.1 ::ffff:a00:1 ::127.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1
    2130706433 0x7f.0.0.1 0177.0.0.1 127.1 127.0.0.1. localhost
""".split()  # noqa: SIM905


def test_only_public_addresses_pass():
    assert [address for address in NOT_PUBLIC if may_connect(address, [])] == []
    assert all(may_connect(each, []) for each in ("8.8.8.8", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::808:808"))


def test_an_allowed_network_opens_itself_and_no_more():
    allowed = [ip_network("10.0.0.0/24")]
    assert {each for each in NOT_PUBLIC if may_connect(each, allowed)} == {"10.0.0.1", "::ffff:a00:1", "64:ff9b::a00:1"}


def test_an_origin_is_a_scheme_a_host_and_a_port():
    home = URL("https://api.example/v1")
    assert same_origin(home, URL("https://API.example:443/other"))
    others = [
        "http://api.example",
        "https://api.example:8443",
        "https://api.example@b.example",
        "https://api.example.b",
    ]
    assert not any(same_origin(home, URL(other)) for other in others)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
async def test_a_loopback_server_is_reached_only_when_allowed_and_never_by_proxy(remote, host, monkeypatch):
    url = f"http://{host}:{remote.port}"
    async with guarded_session([]) as session:
        with pytest.raises(aiohttp.ClientConnectorError) as refused:
            await session.get(url)
    assert (type(refused.value.os_error), remote.requests) == (ForbiddenAddress, [])

    async with running_remote() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        async with guarded_session([ip_network("127.0.0.1")]) as session, session.get(url) as response:
            assert (await response.json(), proxy.requests) == ([{"n": 1}], [])
