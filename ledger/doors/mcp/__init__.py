"""The Model Context Protocol door: the memory tools, served to any MCP client."""
