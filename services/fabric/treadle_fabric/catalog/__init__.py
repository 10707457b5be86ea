"""The catalog: one list of the datasets, files and documents of a tenant, across conversations."""
