"""Operational knowledge: what past calls teach later turns."""
