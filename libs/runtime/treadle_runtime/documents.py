"""Reading the YAML that people write, and naming each mistake in it. No message quotes a value, which may be secret."""

import difflib
from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import yaml
from pydantic import BaseModel, ValidationError


class Mistakes(Exception):
    def __init__(self, *found: str) -> None:
        super().__init__("\n".join(found))
        self.found = found

    def within(self, place: object) -> list[str]:
        return [f"{place}: {mistake}" for mistake in self.found]


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        """PyYAML would keep the last of two like keys, and so drop a list of rules without a word."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"{key.value} is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def parse_mapping(written: bytes | str) -> dict[str, Any]:
    try:
        parsed = yaml.load(written, _Loader)
    except yaml.MarkedYAMLError as error:
        raise Mistakes(f"line {error.problem_mark.line + 1 if error.problem_mark else 1}: {error.problem}") from None
    except yaml.YAMLError:
        raise Mistakes("it is not plain text; save it as UTF-8") from None
    except (ValueError, RecursionError):
        raise Mistakes("it holds an impossible date or number, or nests too deeply") from None
    if not isinstance(parsed, dict | None):
        raise Mistakes("expected lines of `name: value`")
    return {str(name): value for name, value in (parsed or {}).items()}


def explain(error: ValidationError, model: type[BaseModel]) -> Iterator[tuple[str, str]]:
    """The place of each mistake, and what is wrong there."""
    for found in error.errors():
        place = ".".join(map(str, found["loc"]))
        if found["type"] == "extra_forbidden":
            known = _inner_fields(model) if len(found["loc"]) > 1 else model.model_fields
            yield place, f"no such setting{suggestion(str(found['loc'][-1]), known)}"
        else:
            yield place, found["msg"].removeprefix("Value error, ")


def suggestion(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, set(known) - {name}, n=1, cutoff=0.8)
    return f"; did you mean {close[0]}?" if close else ""


def _inner_fields(model: type[BaseModel]) -> Iterator[str]:
    for inner in model.model_json_schema().get("$defs", {}).values():
        yield from inner.get("properties", ())
