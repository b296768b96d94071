"""Bearer tokens."""


class TokenMethods:
    pass
