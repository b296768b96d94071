"""Scopes, roles, errors, events and aggregates. Nothing here does I/O."""
