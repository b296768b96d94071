"""Tracing a bad memory to all that it touched, and taking writes back."""
