"""A user's own observations."""
