"""The one place where generated code runs, and the tools that run it."""
