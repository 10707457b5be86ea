"""What the services say to each other and store: types and pure functions, with no I/O."""
