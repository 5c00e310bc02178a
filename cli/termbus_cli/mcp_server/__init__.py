"""`termbus mcp`: the tools that a coding agent gets. Only server.py needs the MCP SDK."""
