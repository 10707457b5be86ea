"""Requests to addresses that tenants chose. They reach a private network only if an operator has allowed it."""

import errno
import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

import aiohttp
from yarl import URL

Networks = Sequence[IPv4Network | IPv6Network]

_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
_NOT_PUBLIC = (
    IPv4Network("168.63.129.16/32"),  # Azure's host agent, which is local despite its public address.
    IPv4Network("192.0.0.0/24"),  # This and the next are global to some versions of Python.
    IPv6Network("2002::/16"),  # 6to4, which wraps any IPv4 address.
)


class ForbiddenAddress(PermissionError):
    def __init__(self) -> None:
        # It names no address: that would tell a tenant what an internal name resolves to.
        super().__init__(errno.EACCES, "its address is not public, and no operator has put it in allowed_networks")


def may_connect(address: str, allowed: Networks) -> bool:
    """`address` is as a resolver gives it. Any other spelling is refused, since a socket might read it differently."""
    try:
        parsed = _unwrapped(ip_address(address))
    except ValueError:
        return False
    return _is_public(parsed) or any(parsed in network for network in allowed)


def same_origin(one: URL, other: URL) -> bool:
    return (one.scheme, one.raw_host, one.port) == (other.scheme, other.raw_host, other.port)


def guarded_session(allowed: Networks) -> aiohttp.ClientSession:
    """Keeps no cookies and takes no proxy. A refusal is a `ClientConnectorError` around `ForbiddenAddress`.

    Each socket's own address is checked, after the one look-up, so a name cannot change its answer in between.
    """

    def open_socket(target: aiohttp.AddrInfoType) -> socket.socket:
        family, kind, protocol, _, address = target
        if not may_connect(str(address[0]), allowed):
            raise ForbiddenAddress
        return socket.socket(family, kind, protocol)

    connector = aiohttp.TCPConnector(socket_factory=open_socket, limit=0)
    return aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar(), trust_env=False)


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    if isinstance(address, IPv6Address) and (address.ipv4_mapped or address in _NAT64):
        return IPv4Address(address.packed[-4:])
    return address


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    unicast = address in _GLOBAL_UNICAST if address.version == 6 else not address.is_multicast
    return unicast and address.is_global and not any(address in network for network in _NOT_PUBLIC)
