"""A steward's questions about the past."""

from ledger.operations.audit.diff import Diff
from ledger.operations.audit.explain import Explain
from ledger.operations.audit.history import Exposure, History
from ledger.operations.methods import method


class AuditMethods:
    history = method(History)
    explain = method(Explain)
    diff = method(Diff)
    exposure = method(Exposure)
