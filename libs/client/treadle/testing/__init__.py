"""A scripted stand-in for a chat model, as strict as real providers. docs/testing.md shows it in use."""

from treadle.testing.replies import Call, Gate, Refusal, Reply
from treadle.testing.server import Script, ScriptedModel

__all__ = ["Call", "Gate", "Refusal", "Reply", "Script", "ScriptedModel"]
