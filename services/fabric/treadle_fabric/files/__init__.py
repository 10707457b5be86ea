"""The files that tools made."""
