"""The tool executor: reads tables and answers questions about them."""
