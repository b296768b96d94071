"""Readable forms of results, each in a module named after its operation."""
