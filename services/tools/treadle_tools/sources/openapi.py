"""Reads the endpoints out of an OpenAPI 3 or Swagger 2 document. It fetches nothing."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, count
from typing import Any, get_args
from urllib.parse import unquote, urlsplit

import yaml
from anyascii import anyascii
from pydantic import ValidationError
from pydantic.alias_generators import to_snake
from pydantic_core import from_json

from treadle_contracts.sources.definitions import Endpoint, Parameter, ParameterType
from treadle_contracts.values import Json, storable

MAX_NESTING = 200
MAX_REFERENCES = 20
_METHODS = ("get", "post", "put", "patch", "delete", "head", "options", "trace", "query")
_SEPARATORS = {
    "csv": ",",
    "form": ",",
    "ssv": " ",
    "spaceDelimited": " ",
    "tsv": "\t",
    "pipes": "|",
    "pipeDelimited": "|",
}
_SET_BY_TREADLE = {"accept", "authorization", "content-type"}


class Unusable(Exception):
    """The document, or one part of it, cannot be imported."""


@dataclass
class Imported:
    endpoints: dict[str, Endpoint] = field(default_factory=dict)
    """POSTs too, none of them marked as reading."""
    skipped: list[str] = field(default_factory=list)
    base_path: str = ""


def import_endpoints(text: str) -> Imported:
    document = _parse(text.lstrip("\ufeff"))
    if not isinstance(document, dict) or not re.match(r"[23]\b", str(document.get("openapi", document.get("swagger")))):
        raise Unusable("it has no `openapi: 3.x` or `swagger: 2.0` at its top")
    return _Importer(document).run()


def _parse(text: str) -> object:
    try:
        if text.lstrip().startswith("{"):
            return from_json(text)
        # libyaml would overflow its stack on deep nesting, so that is measured first.
        steps = (
            isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            for event in yaml.parse(text, yaml.CBaseLoader)
        )
        if any(depth > MAX_NESTING for depth in accumulate(steps)):
            raise Unusable(f"it nests over {MAX_NESTING} levels deep")
        return yaml.load(text, yaml.CBaseLoader)  # Every scalar stays text, so `NO` and `007` stay as they are.
    except (ValueError, yaml.YAMLError) as error:
        raise Unusable(f"it is not valid JSON or YAML ({' '.join(str(error).split())[:200]})") from None


class _Importer:
    def __init__(self, document: Json) -> None:
        self._document = document
        self._swagger = "openapi" not in document
        self._found = Imported()

    def run(self) -> Imported:
        for path, item in self._mapping(self._document.get("paths")).items():
            try:
                operations = {} if path.startswith("x-") else self._mapping(item)
            except Unusable as reason:
                self._found.skipped.append(f"{path}: {reason}")
                continue
            for method in filter(operations.__contains__, _METHODS):
                try:
                    self._add(method.upper(), path, operations)
                except Unusable as reason:
                    self._found.skipped.append(f"{method.upper()} {path}: {reason}")
                except ValidationError as error:
                    mistake = error.errors()[0]
                    self._found.skipped.append(f"{method.upper()} {path}: {mistake['loc'][0]}: {mistake['msg']}")
        server = self._mapping(next(iter(_items(self._document.get("servers"))), None))
        url = _text(server.get("url") or self._document.get("basePath"))
        self._found.base_path = "" if "{" in url or "[" in url else urlsplit(url).path.rstrip("/")
        return self._found

    def _add(self, method: str, path: str, item: Json) -> None:
        if method not in {"GET", "POST"}:
            raise Unusable("only GET, and POST that reads, are offered")
        operation = self._mapping(item[method.lower()])
        if (operation.get("servers") or item.get("servers")) not in (None, [], self._document.get("servers")):
            raise Unusable("it names a server of its own")
        parameters: dict[str, Parameter] = {}
        for name, declared in self._declared(item, operation):
            try:
                if name in parameters:
                    raise Unusable("another parameter has its name")
                parameters[name] = self._parameter(declared, method)
            except Unusable as reason:
                if _true(declared.get("required")):
                    raise Unusable(f"it needs {name}, and {reason}") from None
                self._found.skipped.append(f"{method} {path}, parameter {name}: {reason}")
        name = _name(_text(operation.get("operationId")) or f"{method} {path}", self._found.endpoints)
        description = _text(operation.get("summary") or operation.get("description"))
        self._found.endpoints[name] = Endpoint.model_validate(
            {"path": storable(path), "method": method, "description": description, "parameters": parameters}
        )

    def _declared(self, item: Json, operation: Json) -> Iterator[tuple[str, Json]]:
        """An operation's own parameters take the place of its path's. Each field of a JSON body counts as one."""
        listed = map(self._mapping, (*_items(item.get("parameters")), *_items(operation.get("parameters"))))
        for (location, name), declared in {(_text(p.get("in")), _text(p.get("name"))): p for p in listed}.items():
            if location == "body":
                yield from self._fields(declared.get("schema"))
            elif location != "header" or name.lower() not in _SET_BY_TREADLE:
                yield name, declared
        if content := self._mapping(self._mapping(operation.get("requestBody")).get("content")):
            if not (media := next((media for media in content if "json" in media), None)):
                raise Unusable("its body is not JSON")
            yield from self._fields(self._mapping(content[media]).get("schema"))

    def _fields(self, body: object) -> Iterator[tuple[str, Json]]:
        schema = self._mapping(body)
        parts = [schema, *map(self._mapping, _items(schema.get("allOf")))]
        fields = {name: inner for part in parts for name, inner in self._mapping(part.get("properties")).items()}
        if not fields:
            raise Unusable("its body is not an object with named fields")
        required = [name for part in parts for name in _items(part.get("required"))]
        for name, inner in fields.items():
            yield _text(name), {"in": "body", "schema": inner, "required": name in required}

    def _parameter(self, declared: Json, method: str) -> Parameter:
        location, schema = _text(declared.get("in")), self._mapping(declared.get("schema", declared))
        # OpenAPI 3.1 says "or null" with a list of types, or with anyOf.
        forms = [schema, *map(self._mapping, _items(schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")))]
        types = (kind for form in forms for kind in _items(form.get("type")) or [form.get("type")])
        kind = next((kind for kind in types if kind in get_args(ParameterType)), "string")
        if location not in ("path", "query", "header", "body") or (location == "body" and method != "POST"):
            raise Unusable(f"a {method} cannot send it in {location!r}")
        if kind == "object" and location != "body":
            raise Unusable("an object can be sent only in a body")
        listed = next((form["enum"] for form in forms if "enum" in form), None)
        choices = [storable(choice) for choice in _items(listed) if isinstance(choice, str | int | float)]
        return Parameter.model_validate(
            {
                "in": location,
                "type": kind,
                "required": location == "path" or _true(declared.get("required")),
                "description": _text(declared.get("description") or schema.get("description")),
                "choices": choices if len(choices) <= 1000 else (),
                "separator": self._separator(declared) if kind == "array" else None,
            }
        )

    def _separator(self, declared: Json) -> str | None:
        if self._swagger:
            return _SEPARATORS.get(_text(declared.get("collectionFormat", "csv")))
        style = _text(declared.get("style", "form"))
        return None if _true(declared.get("explode", style == "form")) else _SEPARATORS.get(style, ",")

    def _mapping(self, node: object) -> Json:
        """With its `$ref` followed and YAML's merge key applied. Anything but a mapping counts as an empty one."""
        for _ in range(MAX_REFERENCES):
            if not isinstance(node, dict):
                return {}
            rest = {key: value for key, value in node.items() if key not in ("$ref", "<<")}
            if "$ref" in node:
                node = self._target(_text(node["$ref"])) | rest
            elif "<<" in node:
                merged = [each for each in _items(node["<<"]) or [node["<<"]] if isinstance(each, dict)]
                node = {key: value for each in (*reversed(merged), rest) for key, value in each.items()}
            else:
                return rest
        raise Unusable("its references go round in a circle")

    def _target(self, reference: str) -> Json:
        if not reference.startswith("#/"):
            raise Unusable(f"it refers to {reference}, outside the document")
        node: Any = self._document
        for step in unquote(reference[2:]).split("/"):
            key = step.replace("~1", "/").replace("~0", "~")
            inner = node if isinstance(node, dict) else {str(place): item for place, item in enumerate(_items(node))}
            node = inner.get(key)
        if not isinstance(node, dict):
            raise Unusable(f"it refers to {reference}, which is not in the document")
        return node


def _name(wanted: str, taken: Container[str]) -> str:
    stem = "_".join(re.findall("[a-z0-9]+", to_snake(anyascii(wanted))))[:90]
    stem = stem if stem[:1].isalpha() else f"op_{stem}"
    return stem if stem not in taken else next(f"{stem}_{n}" for n in count(2) if f"{stem}_{n}" not in taken)


def _text(value: object) -> str:
    return str(storable(" ".join(value[:2000].split())[:500])) if isinstance(value, str) else ""


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _true(value: object) -> bool:
    return value in (True, "true", "True")
