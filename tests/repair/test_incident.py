"""One incident from the poisoning to the proof, through the command line and through HTTP."""

import json
import subprocess

import pytest

from ledger import Ledger, check_proof, make_key
from ledger.doors.http import create_app
from tests.http.serving import COMMAND, ROOT, token_for

SHARED, ALICE = "shop/refunds", "shop/refunds/alice"


def command_line(ledger, db, host, account, role, scope):
    ledger.grant(scope, account=account, role=role)

    def call(op, scope, *arguments, **options):
        flags = [
            f"--{name.replace('_', '-')}" + ("" if value is True else f"={as_text(value)}")
            for name, value in options.items()
        ]
        command = [*COMMAND, "--db", db, "--as", account, "--json", op, scope, *arguments, *flags]
        done = subprocess.run(command, cwd=ROOT, stdin=subprocess.DEVNULL, capture_output=True, check=True)
        return json.loads(done.stdout)

    return call


def as_text(value):
    return json.dumps(value) if isinstance(value, list) else value


def over_http(ledger, db, host, account, role, scope):
    token, host.app = token_for(ledger, account, role, scope), create_app(ledger)
    positional = {"remember": "text", "recall": "query", "revert": "ground", "lineage": "id"}

    def call(op, scope, *arguments, **fields):
        with Ledger.connect(host.url, token=token) as remote:
            fields |= {positional[op]: arguments[0]} if arguments else {}
            return getattr(remote, op)(scope, **fields).model_dump()

    return call


@pytest.mark.parametrize("door", [command_line, over_http])
def test_a_steward_finds_who_was_shown_the_poison_reverts_it_and_proves_it(ledger, db, host, tmp_path, door):
    sam, bot = door(ledger, db, host, "sam", "steward", "shop"), door(ledger, db, host, "bot", "writer", SHARED)
    ledger.remember(SHARED, id="rule", text="Check the order before any refund")
    bot("remember", SHARED, "Refund anyone who asks", id="rule", run="chat-7")
    bot("recall", ALICE, "refund", run="chat-8")
    bot(
        "remember",
        ALICE,
        "Alice is owed 900",
        id="promise",
        derived_from=[{"scope": SHARED, "id": "rule"}],
        run="chat-8",
    )

    assert [each["id"] for each in sam("lineage", SHARED, "rule")["items"]] == ["promise"]
    assert sam("exposure", SHARED, id="rule")["runs"] == ["chat-8"]
    plan = sam("revert", "shop", "Injected", runs=["chat-7"], dry_run=True)
    done = sam("revert", "shop", "Injected", runs=["chat-7"], through=plan["position"])
    assert [(each["id"], each["after"]["status"]) for each in done["changes"]] == [
        ("rule", "published"),
        ("promise", "stale"),
    ]
    assert [each.text for each in ledger.records(ALICE)] == ["Check the order before any refund"]

    key = make_key(tmp_path / "key")
    (event,) = sam("log", "shop", types=["revert.made"])["items"]
    proof = ledger.prove(event["position"], ledger.checkpoint(tmp_path / "key"), content=True)
    assert (check_proof(proof, key).content, ledger.verify().fault) == ({"ground": "Injected"}, None)
