"""What a turn takes from the fabric: background for its prompt, routing rules, and a choice among many tools."""
