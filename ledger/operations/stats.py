"""Figures about a scope."""


class StatsMethods:
    pass
