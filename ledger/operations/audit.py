"""A steward's questions about the past."""


class AuditMethods:
    pass
