"""`query` and `preview_data`: one guarded SELECT over the caller's tables."""
