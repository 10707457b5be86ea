"""The turn engine: conversations, and the only caller of chat models."""
