"""The agents that a tenant can talk to."""
