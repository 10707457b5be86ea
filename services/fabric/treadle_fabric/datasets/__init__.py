"""Datasets: from an uploaded file to an entry in the catalog."""
