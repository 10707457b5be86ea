"""Settings, agents and skills on disk, as an operator would write them."""

import subprocess

import pytest
import yaml

from treadle_contracts.agents import Choices
from treadle_contracts.tools import ToolSpec
from treadle_runtime.settings import SettingsError, load_settings
from treadle_turns.agents.resolution import resolve
from treadle_turns.agents.setups import load_setups

TOOLS = [
    *(
        ToolSpec(name=name, description="", parameters={}, service="tools", idempotent=True)
        for name in ("call_llm", "delegate", "delegate_batch", "echo", "load_skill", "query", "read_skill_file")
    ),
    ToolSpec(name="see", description="", parameters={}, service="tools", idempotent=True, needs=("vision",)),
]


def write(root, files):
    for name, content in files.items():
        text = yaml.safe_dump(content, sort_keys=False) if isinstance(content, dict) else content
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode() if isinstance(text, str) else text)


def skill(body="Do it well.", **header):
    return f"---\n{yaml.safe_dump({'description': 'What it is for.'} | header)}---\n{body}\n"


def load(root, files=None, **settings):
    (root / "agents").mkdir(exist_ok=True)
    write(
        root, {"treadle.yaml": {"model": "local/m", "model_tool_calling": "native", "agents_dir": "agents"} | settings}
    )
    write(root, files or {})
    return load_setups(load_settings(root / "treadle.yaml"))


def mistakes(root, files=None, **settings):
    with pytest.raises(SettingsError) as raised:
        load(root, files, **settings)
    return [line.strip() for line in str(raised.value).splitlines()[1:]]


def resolved(setups, *, tenant="default", asked=None, parent=None, **choices):
    return resolve(setups.of(tenant), TOOLS, Choices(**choices), Choices(**asked or {}), parent)


def commit(repository, files):
    """Returns the commit's hash."""
    write(repository, files)
    git = ["git", "-C", repository, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Change"], ["rev-parse", "HEAD"]):
        done = subprocess.run([*git, *arguments], check=True, capture_output=True, text=True)
    return done.stdout.strip()
