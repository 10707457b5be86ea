"""What kept failing, for an operator to read, retry or discard."""
