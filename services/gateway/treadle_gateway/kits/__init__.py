"""Kits: groups of datasets."""
