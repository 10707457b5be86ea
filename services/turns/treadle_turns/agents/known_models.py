"""What LiteLLM's packaged table says that models can do, read without importing LiteLLM."""

from collections.abc import Collection
from typing import Any

from treadle_contracts.models import ModelCapability
from treadle_contracts.values import Json
from treadle_runtime.tenancy import ModelSettings
from treadle_turns.models.litellm_table import read_table

_FLAGS: dict[ModelCapability, str] = {
    "vision": "supports_vision",
    "structured_output": "supports_response_schema",
}


def known_models(names: Collection[str]) -> dict[str, ModelSettings]:
    """Blocks for about a tenth of a second, unless every model is local."""
    if all(name.startswith("local/") for name in names):
        return {}
    table = read_table(_cut_down)
    known = {}
    for name in names:
        provider, _, bare = name.partition("/")
        # The best-known models are listed without their provider.
        if (entry := table.get(name) or table.get(bare)) and (name in table or entry[0].startswith(provider)):
            known[name] = ModelSettings(capabilities=entry[1], context_tokens=entry[2])
    return known


def _cut_down(entry: Json) -> Any:
    if not isinstance(provider := entry.get("litellm_provider"), str):
        return entry
    capabilities = tuple(capability for capability, flag in _FLAGS.items() if entry.get(flag))
    return provider, capabilities, entry.get("max_input_tokens") or None
