"""The cards of the tools that write, review and register a tool."""

from treadle_contracts.cards.base import CardData
from treadle_contracts.primitives.definitions import Version
from treadle_contracts.primitives.views import CandidateView


class ToolCandidate(CandidateView, CardData):
    """Code that a model wrote, with its contract and the results of its tests."""

    card_type = "tool_candidate"


class ToolReview(CandidateView, CardData):
    """A candidate with its review, and its tests as they came out when run again."""

    card_type = "tool_review"


class ToolRegistration(Version, CardData):
    """The version that a person approved."""

    card_type = "tool_registration"
