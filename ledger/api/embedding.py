"""Recall by meaning."""


class EmbeddingMethods:
    pass
