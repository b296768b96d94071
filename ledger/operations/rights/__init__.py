"""Grants, tokens and the accounts of agents."""
