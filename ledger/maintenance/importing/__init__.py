"""Imports memories from other systems. Each format has a small reader, which yields rows to the one loader."""
