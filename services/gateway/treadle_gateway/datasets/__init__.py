"""Uploads and the catalog over HTTP."""
