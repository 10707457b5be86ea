"""Reading the YAML that people write, and naming each mistake in it. No message quotes a value, which may be secret."""

import difflib
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from treadle_contracts.values import nests_too_deeply, storable

M = TypeVar("M", bound=BaseModel)

MAX_VALUES = 500_000

_NOT_TEXT = "it is not plain text; save it as UTF-8"
_IN_YAML_TERMS = {
    "tuple_type": "must be a list, such as [a, b]",
    "dict_type": "must be lines of `name: value`",
    "model_type": "must be lines of `name: value`",
}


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
        raise Mistakes(_NOT_TEXT) from None
    except (ValueError, RecursionError):
        raise Mistakes("it holds an impossible date or number, or nests too deeply") from None
    if _too_large(parsed) or nests_too_deeply(parsed):
        raise Mistakes(f"it nests too deeply, or with its aliases written out it holds over {MAX_VALUES} values")
    if not isinstance(parsed, dict | None):
        raise Mistakes("expected lines of `name: value`")
    return {str(name): value for name, value in storable(parsed or {}).items()}


def parse_document(written: bytes | str, model: type[M]) -> M:
    try:
        return model.model_validate(parse_mapping(written))
    except ValidationError as error:
        raise Mistakes(*(f"{place}: {wrong}" if place else wrong for place, wrong in explain(error, model))) from None


def decode(written: bytes) -> str:
    """Text as any editor saves it, with plain newlines."""
    try:
        text = written.decode("utf-16" if written.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError:
        raise Mistakes(_NOT_TEXT) from None
    if "\0" in text:
        raise Mistakes(_NOT_TEXT)
    return text.replace("\r\n", "\n")


def explain(error: ValidationError, model: type[BaseModel]) -> Iterator[tuple[str, str]]:
    """The place of each mistake, and what is wrong there."""
    for found in error.errors():
        place = ".".join(map(str, found["loc"]))
        if found["type"] == "extra_forbidden":
            known = _inner_fields(model) if len(found["loc"]) > 1 else model.model_fields
            yield place, f"no such setting{suggestion(str(found['loc'][-1]), known)}"
        else:
            yield place, _IN_YAML_TERMS.get(found["type"], found["msg"].removeprefix("Value error, "))


def suggestion(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name, set(known) - {name}, n=1, cutoff=0.8)
    return f"; did you mean {close[0]}?" if close else ""


def _too_large(parsed: object) -> bool:
    values = [parsed]
    for value in values:
        if isinstance(value, dict | list | tuple):
            values.extend(value.values() if isinstance(value, dict) else value)
        if len(values) > MAX_VALUES:
            return True
    return False


def _inner_fields(model: type[BaseModel]) -> Iterator[str]:
    for inner in model.model_json_schema().get("$defs", {}).values():
        yield from inner.get("properties", ())
