"""The gateway: HTTP in, commands out, and event streams for viewers."""
