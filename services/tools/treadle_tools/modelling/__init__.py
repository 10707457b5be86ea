"""Comparing, training, using and explaining models of a table."""
