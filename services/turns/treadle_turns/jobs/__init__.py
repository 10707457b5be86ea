"""People's own tool calls, seen as jobs. The conversation runs them; this lists them, and erases the old."""
