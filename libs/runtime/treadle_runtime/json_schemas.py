"""JSON Schemas that others wrote. Each is checked as it arrives, so that no turn is the first to find a fault in it."""

import re
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from treadle_contracts.tools import Hint, closest
from treadle_contracts.values import Json

_IN_PLACE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
"""Keywords whose schemas are held to the same value as the schema that has them."""


def usable(schema: Json) -> Json:
    return _checked(schema, Draft202012Validator, DRAFT202012.create_resource(schema))


def usable_for_arguments(schema: Json) -> Json:
    """It may name an older dialect, and its patterns need not be ones that Python can read."""
    if not isinstance(schema.get("$schema", ""), str):
        raise ValueError("has a $schema that is not text")
    resource = Resource.from_contents(schema, default_specification=DRAFT202012)
    return _checked(schema, validator_for(schema, Draft202012Validator), resource, format_checker=None)


def misfit(tool: str, schema: Json, arguments: Json) -> Hint | None:
    """A schema that lists its properties and says nothing of others allows none, so no misspelt one is ignored."""
    if schema.get("properties") and schema.keys().isdisjoint((*_IN_PLACE, "$ref", "unevaluatedProperties")):
        schema = {"additionalProperties": False} | schema
    # With an empty registry, a reference to another document is an error and never a fetch.
    validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    try:
        errors = [best_match([error]) for error in islice(validator.iter_errors(arguments), 10)]
    except re.error:
        return None  # Whoever wrote the pattern is left to check it.
    if not errors:
        return None
    mistakes = "; ".join(f"{error.json_path[2:] or 'arguments'}: {error.message[-300:]}" for error in errors)
    known = schema.get("properties", ())
    unknown = next((name for name in arguments if name not in known), None)
    return Hint(
        hint_kind="schema",
        message=f"The arguments do not fit {tool}. {mistakes}.",
        alternatives=closest(unknown, known) if unknown else (),
    )


def _checked(schema: Json, dialect: Any, resource: Resource[Any], **options: None) -> Json:
    try:
        dialect.check_schema(schema, **options)
        _follow_all(resource, Registry[Any]().resolver_with_root(resource))
    except SchemaError as error:
        draft = "2020-12" if dialect is Draft202012Validator else schema["$schema"]
        raise ValueError(f"is no JSON Schema ({draft}) at {error.json_path}: {error.message[:200]}") from None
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
        raise ValueError("has a $ref that leads back to itself, so checking a value would never end")
    for reference in filter(None, map(schema.get, ("$ref", "$dynamicRef"))):
        found = resolver.lookup(reference)
        _follow(found.contents, found.resolver, (*above, schema))
    for held in filter(None, map(schema.get, _IN_PLACE)):
        for inner in held if isinstance(held, list) else [held]:
            _follow(inner, resolver.in_subresource(DRAFT202012.create_resource(inner)), (*above, schema))
