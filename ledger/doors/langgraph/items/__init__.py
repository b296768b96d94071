"""Memories seen as the items of a key-value store, for the LangGraph door.

These operations take functions and arrays, so they stay out of the catalogue. Rights, history and erasure are those of
any memory.
"""
