"""Loopback ports: finding a free one, and asking whether a server is ready on one."""

import socket
from dataclasses import dataclass

LOOPBACK = "127.0.0.1"


def reserve_port(port: int = 0) -> int:
    """Return `port`, or any free one for 0. Raises `OSError` if it is taken.

    One connection is made and closed, which leaves the port in TIME_WAIT: the kernel hands it to nobody else
    for a minute, yet a server that asks for it by number gets it.
    """
    with socket.create_server((LOOPBACK, port)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return int(listener.getsockname()[1])


@dataclass(frozen=True)
class Probe:
    """Some bytes in a server's own protocol, and how its answer begins once it is ready."""

    ask: bytes
    expect: bytes

    def passes(self, port: int, host: str = LOOPBACK) -> bool:
        try:
            with socket.create_connection((host, port), timeout=5) as connection, connection.makefile("rb") as answer:
                connection.sendall(self.ask)
                return answer.read(len(self.expect)) == self.expect
        except OSError:
            return False


def http_probe(path: str) -> Probe:
    return Probe(f"GET {path} HTTP/1.1\r\nHost: {LOOPBACK}\r\nConnection: close\r\n\r\n".encode(), b"HTTP/1.1 200")
