"""Tools that operators write as Python functions."""
