"""The steps of a dream, in their order."""

from collections.abc import Mapping
from types import MappingProxyType

from treadle_fabric.dream.dreaming import Step

STEPS: Mapping[str, Step] = MappingProxyType(
    {
        # One line for each, as in `"kits": discover_kits,`.
    }
)
