"""The tools of MCP servers. Only `source` may be imported where no connection is configured: the SDK is slow to load."""
