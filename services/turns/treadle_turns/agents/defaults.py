"""The agent that answers when no file says otherwise."""

from treadle_turns.agents.composition import Agent

DEFAULT_AGENT = Agent(
    name="default",
    description="Answers questions about the user's tables.",
    prompt=(
        "You are a data assistant. Answer questions about the user's tables by running DuckDB SQL with the query tool, "
        "and never guess a value. Then give the answer in plain words."
    ),
)
