"""Knowledge is routing: what bears on a turn is found by meaning, and handed to it before it starts."""
