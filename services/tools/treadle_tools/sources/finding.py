"""Describes sources to a model in a bounded number of words, however many endpoints they have."""

import re
from collections.abc import Iterable, Sequence

from treadle_contracts.sources.definitions import Parameter
from treadle_contracts.sources.views import Source
from treadle_tools.sources.requests import endpoint_of, open_parameters

BUDGET_CHARACTERS = 6000


def describe_sources(sources: Sequence[Source]) -> str:
    lines = [f"{_heading(source)} {source.description[:200]}".rstrip() for source in sources]
    return _fitted(lines, "sources") + "\nGive `source` or `search` to see endpoints."


def describe_endpoints(sources: Sequence[Source], search: str) -> str | None:
    """The best matches first. None if nothing matches."""
    words = [word.removesuffix("s") or word for word in re.findall(r"[^\W_]+", search.casefold())[:20]]
    scored = [(_score(words, source, name), source, name) for source in sources for name in source.endpoints]
    found = sorted((each for each in scored if each[0] or not words), key=lambda each: -each[0])
    if not found:
        return None
    lines = (_signature(source, name) for _, source, name in found)
    headings = [f"{_heading(sources[0])} {sources[0].description}".rstrip()] if len(sources) == 1 else []
    closing = "* is required. Give `source` and `endpoint` to see what each parameter means."
    return "\n".join([*headings, _fitted(lines, "endpoints", len(found)), closing])


def describe_endpoint(source: Source, name: str, search: str) -> str:
    endpoint = endpoint_of(source, name)
    lines = [_parameter(*each) for each in _required_first(source, name)]
    lines.sort(key=lambda line: search.casefold() not in line.casefold())
    heading = f"{source.name} {name}: {endpoint.method} {endpoint.path} {endpoint.description}".rstrip()
    return f"{heading}\n{_fitted(lines, 'parameters') or 'It takes no parameters.'}"


def _heading(source: Source) -> str:
    return f"{source.name} ({len(source.endpoints)} endpoints, status {source.status})."


def _score(words: Sequence[str], source: Source, name: str) -> int:
    endpoint = source.endpoints[name]
    title = f"{name} {endpoint.path}".casefold()
    rest = " ".join([endpoint.description, *endpoint.parameters, source.name, source.description]).casefold()
    return sum(2 * (word in title) + (word in rest) for word in words)


def _required_first(source: Source, name: str) -> list[tuple[str, Parameter]]:
    return sorted(open_parameters(source, source.endpoints[name]).items(), key=lambda each: not _needed(each[1]))


def _needed(parameter: Parameter) -> bool:
    return parameter.required and parameter.default is None


def _signature(source: Source, name: str) -> str:
    names = [f"{key}{'*' * _needed(parameter)}" for key, parameter in _required_first(source, name)]
    listed = ", ".join([*names[:10], f"{len(names) - 10} more"] if len(names) > 10 else names)
    return f"{source.name} {name}({listed}) {source.endpoints[name].description[:120]}".rstrip()


def _parameter(name: str, parameter: Parameter) -> str:
    facts = [parameter.type, *["required"] * _needed(parameter)]
    if parameter.default is not None:
        facts.append(f"default {str(parameter.default)[:80]}")
    if choices := [str(choice)[:40] for choice in parameter.choices]:
        facts.append(f"one of {' | '.join(choices[:15])}{' | …' * (len(choices) > 15)}")
    return f"- {name} ({', '.join(facts)}) {parameter.description[:240]}".rstrip()


def _fitted(lines: Iterable[str], noun: str, count: int | None = None) -> str:
    if count is None:
        count = len(lines := list(lines))
    shown, room = list[str](), BUDGET_CHARACTERS
    for line in lines:
        if (room := room - len(line) - 1) < 0:
            return "\n".join([*shown, f"… and {count - len(shown)} more {noun}. Narrow them with `search`."])
        shown.append(line)
    return "\n".join(shown)
