"""`python -m benchmarks`. Every server that it loads is one that it started, on loopback."""
