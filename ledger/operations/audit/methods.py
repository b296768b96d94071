"""A steward's questions about the past."""

from ledger.engine.methods import method
from ledger.operations.audit.diff import Diff
from ledger.operations.audit.explain import Explain
from ledger.operations.audit.exposure import Exposure
from ledger.operations.audit.history import History


class AuditMethods:
    history = method(History)
    explain = method(Explain)
    diff = method(Diff)
    exposure = method(Exposure)
