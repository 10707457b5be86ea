"""Which tools a model is shown, when its agent has too many. It may call the others all the same."""

from collections.abc import Iterable, Sequence

from treadle_contracts.agents import MAX_SHOWN_TOOLS, TurnConfig
from treadle_contracts.tools import ToolSpec

MOST_RELEVANT = 8
"""This many are always shown. While they are among those shown before, the list and a provider's cache of it stand."""


def to_choose_from(config: TurnConfig) -> tuple[str, ...]:
    """None if all can be shown, or if the model is one that is shown only the basic ones."""
    if len(config.tools) <= config.limits.shown_tools or config.constrained:
        return ()
    offered = [tool for tool in config.tools if tool.shown]
    return tuple(tool.name for tool in offered if not _fixed(tool)) if len(offered) > config.limits.shown_tools else ()


def choose(
    config: TurnConfig, *, urged: Iterable[str], ranked: Sequence[str], used: Iterable[str], before: Sequence[str]
) -> tuple[str, ...]:
    """Those to show beside the fixed ones. The last are the first to make room in a later turn."""
    if not (open_to_choice := to_choose_from(config)):
        return ()
    wanted, known = (*urged, *ranked[:MOST_RELEVANT], *used, *before, *ranked), set(open_to_choice)
    room = _size(config) - sum(_fixed(tool) for tool in config.tools if tool.shown)
    return tuple(name for name in dict.fromkeys(wanted) if name in known)[: max(room, 0)]


def shown(config: TurnConfig, chosen: Sequence[str]) -> tuple[ToolSpec, ...]:
    """In the registry's order, so that the same choice is always the same prompt."""
    offered = tuple(tool for tool in config.tools if tool.shown)
    if len(offered) <= config.limits.shown_tools:
        return offered
    first = sorted(offered, key=lambda tool: (not _fixed(tool), tool.name not in chosen))[: _size(config)]
    names = {tool.name for tool in first}
    return tuple(tool for tool in offered if tool.name in names)


def _fixed(tool: ToolSpec) -> bool:
    """What an agent names outright counts as basic. The system prompt speaks of the turn engine's own."""
    return tool.basic or tool.service == "turns"


def _size(config: TurnConfig) -> int:
    fixed = sum(_fixed(tool) for tool in config.tools if tool.shown)
    return min(max(config.limits.shown_tools, fixed + MOST_RELEVANT), MAX_SHOWN_TOOLS)
