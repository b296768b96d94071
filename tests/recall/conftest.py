import pytest


@pytest.fixture
def found(ledger):
    """The ids that a recall returns."""
    return lambda scope, query, **fields: [item.id for item in ledger.recall(scope, query=query, **fields).items]


@pytest.fixture
def admit(ledger):
    def admit(scope, id, text):
        ledger.propose(scope, id=id, text=text, evidence_refs=[{"kind": "url", "ref": "r", "digest": "d"}])
        return ledger.admit(scope, id=id, ground="checked").position

    return admit


@pytest.fixture
def record(ledger):
    """Records entries, given by id, as one dimension in sequence."""
    keys = iter(range(10**6))

    def record(scope, texts, *, about="chat", dimension="day", time=None, evidence=()):
        place = {"dimension": "talk", "scope_id": dimension, "occurred_at": time}
        entries = [
            {"id": id, "kind": "turn", "text": text, "coordinates": [place | {"sequence": number}]}
            for number, (id, text) in enumerate(texts.items())
        ]
        dimensions = [{"id": dimension, "kind": "talk"}]
        request = {"about": about, "dimensions": dimensions, "entries": entries, "evidence": list(evidence)}
        return ledger.record(scope, idempotency_key=str(next(keys)), **request)

    return record
