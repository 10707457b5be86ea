"""What all routes share: the caller, limits, and problems for errors."""
