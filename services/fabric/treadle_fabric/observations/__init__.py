"""What the fabric has noticed about how each user works. Only that user, and their prompts, ever see it."""
