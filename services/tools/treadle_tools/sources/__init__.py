"""Data sources: registered REST APIs, and the snapshots that calls to them make."""
