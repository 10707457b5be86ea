"""Starting dreams, and reading their reports."""
