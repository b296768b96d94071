"""The reads behind a steward's daily work."""
