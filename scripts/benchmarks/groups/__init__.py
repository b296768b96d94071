"""A module for each group. Its docstring heads its table, and `rows(run)` measures the rows."""
