"""The one error that `treadle up` prints in place of a traceback."""


class StackError(Exception):
    """The stack cannot start. The message says what happened and what to do next."""
