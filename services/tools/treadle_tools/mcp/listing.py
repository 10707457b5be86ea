"""Which of a server's tools are offered, and under what names."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from mcp import types

from treadle_contracts.tools import Toolset, ToolSpec
from treadle_contracts.values import Json, digest, nests_too_deeply, storable
from treadle_runtime.json_schemas import usable_for_arguments
from treadle_runtime.mcp_settings import McpSettings

MAX_NAME_CHARACTERS = 64
MAX_DESCRIPTION_CHARACTERS = 8000
MAX_SCHEMA_CHARACTERS = 100_000
MAX_TOOLS = 500


@dataclass(frozen=True)
class Listing:
    specs: dict[str, ToolSpec] = field(default_factory=dict)
    """By the server's name for each."""
    skipped: dict[str, str] = field(default_factory=dict)

    def remote_name(self, name: str) -> str | None:
        return next((remote for remote, spec in self.specs.items() if spec.name == name), None)


def listing_of(tools: Sequence[types.Tool], toolset: Toolset, settings: McpSettings) -> Listing:
    listing, counts = Listing(), Counter(tool.name for tool in tools)
    names = local_names(toolset.name, counts)
    for tool in sorted(tools, key=lambda tool: tool.name):
        if not _matches(tool.name, settings.tools):
            continue
        if counts[tool.name] > 1:
            listing.skipped[tool.name] = "The server lists several tools of this name."
        elif len(listing.specs) == MAX_TOOLS:
            listing.skipped[tool.name] = f"A connection offers at most {MAX_TOOLS} tools. Choose some with `tools`."
        else:
            try:
                listing.specs[tool.name] = _spec(tool, names[tool.name], toolset, settings)
            except ValueError as error:
                listing.skipped[tool.name] = f"Its input schema {error}."
    for pattern in settings.tools:
        if pattern != "*" and not any(fnmatchcase(name, pattern) for name in counts):
            listing.skipped[pattern] = "`tools` names it, but the server has no such tool."
    return listing


def local_names(connection: str, remote_names: Iterable[str]) -> dict[str, str]:
    """Names that every provider takes. One that is cut, or that mending would make another's, ends in a hash."""
    mended = {remote: f"mcp_{connection}_{re.sub(r'[^A-Za-z0-9_-]', '_', remote)}" for remote in remote_names}
    counts = Counter(mended.values())

    def local(remote: str, name: str) -> str:
        if len(name) <= MAX_NAME_CHARACTERS and (counts[name] == 1 or name == f"mcp_{connection}_{remote}"):
            return name
        return f"{name[: MAX_NAME_CHARACTERS - 9]}_{digest(remote)[:8]}"

    return {remote: local(remote, name) for remote, name in mended.items()}


def _spec(tool: types.Tool, name: str, toolset: Toolset, settings: McpSettings) -> ToolSpec:
    if settings.idempotent == "as_annotated":
        idempotent = bool(tool.annotations and (tool.annotations.read_only_hint or tool.annotations.idempotent_hint))
    else:
        idempotent = _matches(tool.name, settings.idempotent)
    description = storable((tool.description or tool.title or tool.name)[:MAX_DESCRIPTION_CHARACTERS])
    return ToolSpec.of(name, description, _schema(tool.input_schema), service=toolset.service, idempotent=idempotent)


def _schema(schema: Json) -> Json:
    """A provider refuses a whole request over one schema, so a faulty one must reach no model."""
    if nests_too_deeply(schema) or len(json.dumps(schema)) > MAX_SCHEMA_CHARACTERS:
        raise ValueError("is too large or nests too deeply")
    if schema.get("type", "object") != "object":
        raise ValueError("does not describe an object")
    return usable_for_arguments({"type": "object", "properties": {}} | storable(schema))


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
