"""Calls to chat models. `client` makes them; `wire` and what it imports are pure, because replay uses them."""
