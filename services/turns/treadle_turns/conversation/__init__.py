"""Conversations: the agent loop as pure rules, and what connects them to the outside."""
