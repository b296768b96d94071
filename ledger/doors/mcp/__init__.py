"""The Model Context Protocol door: eight of the catalogue's operations, as tools for a model."""
