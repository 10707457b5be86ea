class CommandError(Exception):
    """Ends a command with this message and exit status 1."""
