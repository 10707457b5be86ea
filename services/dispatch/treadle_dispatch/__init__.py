"""The forge dispatcher."""
