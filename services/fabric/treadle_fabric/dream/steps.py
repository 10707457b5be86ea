"""The steps of a dream, in their order."""

from collections.abc import Mapping
from types import MappingProxyType

from treadle_fabric.dream.dreaming import Step
from treadle_fabric.kits.discovery import discover_kits
from treadle_fabric.observations.dreaming import notice_habits
from treadle_fabric.patterns.extraction import extract_patterns
from treadle_fabric.relationships.drawing import draw_relationships
from treadle_fabric.routing.dreaming import tend_rules

STEPS: Mapping[str, Step] = MappingProxyType(
    {
        "habits": notice_habits,
        "rules": tend_rules,
        "patterns": extract_patterns,
        "relationships": draw_relationships,
        "kits": discover_kits,  # Last, so that naming them takes only what is left of the model's budget.
    }
)
