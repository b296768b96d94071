"""Erasing what the policy no longer keeps."""
