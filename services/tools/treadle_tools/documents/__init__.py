"""Reads a document into passages, in a worker."""
