"""`treadle demo`, and the real file that it asks about."""
