"""The schemas of cards."""
