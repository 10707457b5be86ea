"""Registering data sources, and refreshing their snapshots."""
