"""A rival's write that lands after the console's last read, and before its own write, still stops that write."""

import pytest

from tests.console.support import Client, poisoned

MEMORY = {"name": "memory", "id": "office"}


def rewrite(ledger):
    ledger.remember("acme", id="office", text="In York")


def write_anew(ledger):
    ledger.delete_record("acme", id="office")
    rewrite(ledger)
    rewrite(ledger)


RACES = {
    "delete": (MEMORY, {"sure": "yes"}, rewrite),
    "reinstate": (MEMORY, {"ground": "It was right", "earlier": "1"}, rewrite),
    "retire": (MEMORY, {}, write_anew),
    "edit": (MEMORY, {"text": "In Bath"}, write_anew),
    "discard": ({"name": "staging"}, {"sure": "yes"}, lambda ledger: ledger.stage("acme/ann", records=[{"text": "B"}])),
    "set_policy": ({"name": "policy"}, {"guarded": "on"}, lambda ledger: ledger.set_policy("acme", four_eyes=True)),
    "revert": (
        {"name": "revert", "run": "chat-7"},
        {"ground": "An injection"},
        lambda ledger: ledger.remember("acme", text="Built on it", derived_from=[{"id": "bank"}]),
    ),
}


@pytest.mark.parametrize("action", RACES)
def test_a_change_at_the_last_moment_is_a_conflict(ledger, monkeypatch, action):
    query, typed, rival = RACES[action]
    poisoned(ledger)
    for text in ("In Hull", "In Leeds"):
        ledger.remember("acme", id="office", text=text)
    ledger.stage("acme", records=[{"text": "A"}])
    client = Client(ledger, role="admin")
    page = client.page(query["name"], **{name: value for name, value in query.items() if name != "name"})
    perform, after_rival = ledger.backend.perform, []

    def perform_after_rival(caller, operation):
        if operation.writes and caller.account == "steward" and not after_rival:
            rival(ledger)
            after_rival.append(ledger.position("/").position)
        return perform(caller, operation)

    monkeypatch.setattr(ledger.backend, "perform", perform_after_rival)
    assert client.press(page, action, **typed).status_code == 409
    assert after_rival == [ledger.position("/").position]
