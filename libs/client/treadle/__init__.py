"""The Treadle SDK."""
