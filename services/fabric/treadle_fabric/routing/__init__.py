"""Routing rules: proposed from what has worked, tried against conversations without them, and kept if they help."""
