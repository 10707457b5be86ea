"""Tools that the platform builds: candidates, and the primitives that people register from them."""
