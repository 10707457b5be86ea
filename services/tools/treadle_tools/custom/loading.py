"""Imports the modules that hold custom tools. Any fault in one stops the start."""

import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from importlib import import_module
from importlib.metadata import entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from treadle_contracts.custom_tools import CustomTool
from treadle_contracts.values import digest
from treadle_runtime.settings import SettingsError

Loaders = Mapping[str, Callable[[], object]]
"""Each gives a module or one tool. Its key says where an operator named it."""


def installed() -> Loaders:
    found = entry_points(group="treadle.tools")
    return {f"the treadle.tools entry point {each.name} ({each.value})": each.load for each in found}


def configured(setting: str, modules: Iterable[str]) -> Loaders:
    return {
        f"{setting}: {each}": partial(_import_file if each.endswith(".py") else import_module, each) for each in modules
    }


def load(loaders: Loaders) -> dict[str, CustomTool[..., Any]]:
    tools: dict[str, CustomTool[..., Any]] = {}
    origins: dict[str, str] = {}
    for origin, loader in loaders.items():
        for tool in _tools_of(origin, loader):
            if tools.setdefault(tool.name, tool) is not tool:
                raise SettingsError(
                    [f"{origin} has a tool named {tool.name}, as has {origins[tool.name]}. Rename one."]
                )
            origins.setdefault(tool.name, origin)
    return tools


def _tools_of(origin: str, loader: Callable[[], object]) -> list[CustomTool[..., Any]]:
    try:
        loaded = loader()
    except (Exception, SystemExit) as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
        place = f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""
        raise SettingsError([f"{origin} failed to load{place}: {type(error).__name__}: {error}"]) from error
    members = vars(loaded).values() if isinstance(loaded, ModuleType) else [loaded]
    if tools := [member for member in members if isinstance(member, CustomTool)]:
        return tools
    raise SettingsError([f"{origin} holds no tool. Put @tool(idempotent=...) on a function in it."])


def _import_file(file: str) -> ModuleType:
    """Under a name of its own, so that a file called `email.py` takes no other module's place."""
    name = f"treadle_custom_{digest(str(Path(file).resolve()))}"
    if name not in sys.modules:
        spec = spec_from_file_location(name, file)
        assert spec
        assert spec.loader
        sys.modules[name] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]
