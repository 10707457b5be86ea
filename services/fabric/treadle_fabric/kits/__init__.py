"""Kits: groups of datasets that a user made or a dream found."""
