"""Tenants, roles and API keys."""
