"""The fabric: the catalog of a tenant's data."""
