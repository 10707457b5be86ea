"""Agents and skills, and the configuration that is resolved from them for each turn."""
