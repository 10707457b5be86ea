"""A skill: instructions that an agent loads when it needs them, with the files that come with them."""

from treadle_contracts.models import ModelChoice
from treadle_contracts.values import Blob, Value

LOAD_SKILL = "load_skill"
READ_SKILL_FILE = "read_skill_file"


class Skill(Value):
    name: str
    workspace: Blob
    """The manifest of its files, `SKILL.md` among them."""
    always_on: bool = False
    allowed_tools: tuple[str, ...] | None = None
    """Patterns. Once the skill is loaded, the rest of the turn may call only these, and the skill tools."""
    model: ModelChoice | None = None
    """Once the skill is loaded, this model has the rest of the turn."""
