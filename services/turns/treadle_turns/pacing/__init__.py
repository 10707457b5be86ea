"""Shares a provider's rate limits among tenants, across replicas."""
