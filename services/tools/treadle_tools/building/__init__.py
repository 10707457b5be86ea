"""The tools that write a candidate, review it, and register it as a primitive."""
