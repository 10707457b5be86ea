"""Finds a tenant's primitives by meaning."""
