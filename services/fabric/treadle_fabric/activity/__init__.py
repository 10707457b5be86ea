"""What users and agents have done in conversations. Temperature, relationships, observations and rules learn from it."""
