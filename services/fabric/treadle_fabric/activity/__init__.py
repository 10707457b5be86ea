"""What has been done in conversations. Temperature, relationships, observations and rules learn from it."""
