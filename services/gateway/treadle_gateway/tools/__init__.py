"""Calling tools directly over HTTP."""
