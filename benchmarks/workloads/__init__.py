"""Each file here is a workload, and is found by its name.

It has a function for each system in `SYSTEMS`: an async context manager that takes `Endpoints`, sets the system up
and yields a `Once`. A peer's function does its own imports, so that no process carries another system's code.
"""

import pkgutil
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

SYSTEMS = {"treadle": "Treadle", "dbos": "DBOS", "langgraph": "LangGraph"}

Once = Callable[[], Awaitable[None]]
"""Does one unit of the work, and raises if its result is wrong."""


@dataclass(frozen=True)
class Endpoints:
    model_url: str
    url: str
    """Treadle's gateway, or a peer's Postgres."""
    key: str = ""


def workload_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__)]
