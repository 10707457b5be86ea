"""Registered versions of built tools: keeping them, offering them to their tenant, and running them."""
