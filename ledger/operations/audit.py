"""A steward's questions about the past."""

from ledger.operations.diff import Diff
from ledger.operations.explain import Explain
from ledger.operations.history import Exposure, History
from ledger.operations.methods import method


class AuditMethods:
    history = method(History)
    explain = method(Explain)
    diff = method(Diff)
    exposure = method(Exposure)
