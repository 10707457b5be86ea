"""Checks an agent's output schema when it is loaded, so that no turn is the first to find a fault in it."""

from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from treadle_contracts.values import Json

_IN_PLACE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
"""Keywords whose schemas are held to the same value as the schema that has them."""


def usable(schema: Json) -> Json:
    try:
        Draft202012Validator.check_schema(schema)
        resource = DRAFT202012.create_resource(schema)
        _follow_all(resource, Registry[Any]().resolver_with_root(resource))
    except SchemaError as error:
        raise ValueError(f"is no JSON Schema (2020-12) at {error.json_path}: {error.message[:200]}") from None
    except Unresolvable as error:
        raise ValueError(f"$ref {error.ref} leads to nothing in this schema, and no other is fetched") from None
    return schema


def _follow_all(resource: Resource[Any], resolver: Any) -> None:
    _follow(resource.contents, resolver, ())
    for inner in resource.subresources():
        _follow_all(inner, resolver.in_subresource(inner))


def _follow(schema: Any, resolver: Any, above: tuple[object, ...]) -> None:
    if isinstance(schema, bool):
        return
    if not isinstance(schema, dict):
        raise ValueError("has a $ref to something that is no schema")
    if any(schema is each for each in above):
        raise ValueError("has a $ref that leads back to itself, so checking an answer would never end")
    for reference in filter(None, map(schema.get, ("$ref", "$dynamicRef"))):
        found = resolver.lookup(reference)
        _follow(found.contents, found.resolver, (*above, schema))
    for held in filter(None, map(schema.get, _IN_PLACE)):
        for inner in held if isinstance(held, list) else [held]:
            _follow(inner, resolver.in_subresource(DRAFT202012.create_resource(inner)), (*above, schema))
