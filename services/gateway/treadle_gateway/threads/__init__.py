"""Sending commands to threads of any kind, and reading and following their logs."""
