"""The state of the connections to MCP servers. No route adds or changes one."""
