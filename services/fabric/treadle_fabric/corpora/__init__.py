"""Corpora and their documents: from an uploaded file to an answer with citations."""
