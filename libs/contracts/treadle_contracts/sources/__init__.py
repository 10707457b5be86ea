"""A data source: a REST API that a tenant has registered."""
