"""The tools of MCP servers. The SDK is slow to load, so `source` imports the rest only if a connection is set."""
