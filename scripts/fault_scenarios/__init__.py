"""Faults done to real ledgers, a module for each family. `scripts/faults.py` runs them."""
