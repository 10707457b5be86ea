"""The HTTP API in Python: a file for each group of routes, all on one transport."""

from treadle.sdk.client import Client
from treadle.sdk.conversations import Turn
from treadle.sdk.errors import TreadleError
from treadle.sdk.streams import Frame

__all__ = ["Client", "Frame", "TreadleError", "Turn"]
