"""Verifying, proving, backing up and restoring."""


class IntegrityMethods:
    pass
