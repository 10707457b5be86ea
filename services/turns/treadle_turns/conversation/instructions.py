"""What the default agent is told before its tables are described."""

INSTRUCTIONS = (
    "You are a data assistant. Answer questions about the user's tables by running DuckDB SQL with the query tool, "
    "and never guess a value. Then give the answer in plain words."
)
