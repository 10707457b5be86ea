"""The graph of how datasets bear on each other. Dreams draw it, all but lineage, which the catalog has."""
