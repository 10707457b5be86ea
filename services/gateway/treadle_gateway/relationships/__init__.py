"""How datasets bear on each other."""
