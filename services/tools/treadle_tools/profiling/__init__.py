"""`profile_data`: what a table holds, and what looks wrong with it."""
