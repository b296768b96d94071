"""Grants, tokens, policy, forgetting and its receipts."""

import re
import shlex
import sqlite3
import subprocess
from contextlib import closing

import pytest

from ledger import Ledger, make_key
from ledger.operations.rights.tokens import authenticate
from tests.console.support import Client, offered, propose, words
from tests.http.serving import COMMAND


@pytest.fixture
def admin(ledger):
    return Client(ledger, "ana", "admin")


def test_a_role_is_granted_and_revoked(ledger, admin):
    page = admin.press(admin.page("access"), "grant", account="bob", scope="acme/eu/", role="steward", read_only="yes")
    assert [(each.account, each.scope, each.read_only) for each in ledger.grants("acme/eu").items] == [
        ("bob", "acme/eu", True)
    ]
    assert admin.press(page, "grant", account="bob", scope="/").status_code == 403
    admin.press(page, "revoke", nth=1)
    assert ledger.grants("acme/eu").items == []


def test_a_new_token_is_shown_once_and_can_be_revoked(ledger, admin):
    ledger.grant("acme", account="bob", role="reader")
    page = admin.press(admin.page("access"), "create_token", account="bob")
    token = re.search(r"mlt_\w+", page.text)[0]
    assert authenticate(ledger.engine, token).account == "bob"
    assert token not in admin.get(page.url).text
    admin.press(page, "revoke_token", nth=1)
    assert authenticate(ledger.engine, token) is None


def test_a_policy_form_begins_with_the_scopes_own_settings_and_never_undoes_anothers_change(ledger, admin):
    ledger.set_policy("/", four_eyes=True)
    ledger.set_policy("acme", guarded=True, keep_days={"working": 7})
    page = admin.press(admin.page("policy"), "set_policy", receipts="all")
    own = ledger.policy("acme").own
    assert (own.guarded, own.four_eyes, own.receipts, own.keep_days) == (True, None, "all", {"working": 7})
    ledger.set_policy("acme", hold=True)
    refused = admin.press(page, "set_policy", days_working="3", sure="yes")
    assert (refused.status_code, "Days working 3" in words(refused)) == (409, True)
    assert admin.press(refused, "set_policy", days_working="3").status_code == 422
    admin.press(refused, "set_policy", days_working="3", sure="yes")
    assert (ledger.policy("acme").hold, ledger.policy("acme").keep_days["working"]) == (True, 3)


def test_a_hold_refuses_a_forget_and_says_so(ledger, admin):
    ledger.remember("acme/ann", text="Vegetarian")
    page = admin.page("forget", scope="acme/ann")
    admin.press(admin.page("policy"), "set_policy", hold="yes")
    refused = admin.press(page, "forget", confirmation="acme/ann")
    assert (refused.status_code, "hold" in words(refused)) == (409, True)


def test_a_mistyped_scope_cannot_be_forgotten(ledger, admin):
    ledger.remember("acme/alice", text="Vegetarian")
    page = admin.page("forget", scope="acme/alcie")
    assert "There is no scope acme/alcie" in words(page) and offered(page) == set()


def test_a_confirmation_holds_only_for_the_counts_that_were_shown(ledger, admin):
    ledger.remember("acme/alice", text="Vegetarian")
    page = admin.page("forget", scope="acme/alice")
    ledger.remember("acme/alice/chat", text="Written meanwhile")
    refused = admin.press(page, "forget", confirmation="acme/alice")
    assert (refused.status_code, "Memories2" in words(refused)) == (409, True)
    assert "acme/alice was forgotten" in words(admin.press(refused, "forget", confirmation="acme/alice"))


@pytest.mark.parametrize(("path", "typed"), [("acme/a  b", "acme/a b"), ("acme/a\u200bb", "acme/ab")])
def test_a_path_with_unseen_characters_is_confirmed_as_it_reads(ledger, admin, path, typed):
    for scope in (path, typed):
        ledger.remember(scope, text="Here")
    page = admin.page("forget", scope=path)
    assert f"Type {typed} to confirm" in words(page)
    admin.press(page, "forget", confirmation=typed)
    assert [each.scope for each in ledger.inventory_page("acme", subtree=True).items] == [typed]


def test_a_receipt_names_only_the_scope_that_was_forgotten_and_is_reached_from_the_log(ledger, admin):
    ledger.remember("acme/alice", text="Vegetarian")
    position = ledger.forget("acme/alice").position
    receipt = words(admin.follow(admin.page("log"), "Receipt"))
    assert "A scope below acme was forgotten" in receipt and "Complete." in receipt
    assert admin.page("receipt", scope="acme/bob", position=position).status_code == 404
    assert admin.page("receipt", position=position - 1).status_code == 404


def test_a_receipt_is_pending_until_the_scrub_and_its_command_writes_a_proof(sqlite_db, tmp_path):
    with Ledger.open(sqlite_db) as ledger, closing(sqlite3.connect(sqlite_db)) as long_reader:
        admin = Client(ledger, "ana", "admin")
        ledger.remember("acme/alice", text="Vegetarian")
        long_reader.execute("BEGIN").execute("SELECT * FROM ledger_meta").fetchall()
        receipt = admin.press(admin.page("forget", scope="acme/alice"), "forget", confirmation="acme/alice")
        assert "Pending." in words(receipt)
        long_reader.rollback()
        assert ledger.scrub() and "Complete." in words(admin.get(receipt.url))
    make_key(tmp_path / "ledger.key", name="example.org/ledger")
    command = shlex.split(re.search(r"<code>memory-ledger (prove [^<]*)", receipt.text)[1])
    proved = subprocess.run([*COMMAND, "--db", sqlite_db, *command], cwd=tmp_path, capture_output=True, text=True)
    assert proved.stdout.startswith("c2sp.org/tlog-proof")


def test_an_admin_who_forgets_its_tokens_own_scope_still_gets_the_receipt(ledger, admin):
    ledger.remember("acme/alice", text="Vegetarian")
    assert "acme was forgotten" in words(admin.press(admin.page("forget"), "forget", confirmation="acme"))
    assert "No scope to show" in admin.get("/").text


def test_forget_shows_what_would_stay_and_offers_the_account(ledger):
    ledger.grant("acme/alice", account="alice", role="writer")
    propose(ledger.as_account("alice"), "acme/alice", "sys:own")
    admin = Client(ledger, "ana", "admin", "/")
    account = admin.follow(admin.page("forget", scope="acme/alice"), "Forget the account")
    assert admin.press(account, "forget_account", confirmation="bob").status_code == 422
    assert "An account was forgotten" in words(admin.press(account, "forget_account", confirmation="alice"))
    assert ledger.grants("acme").items == []
    assert offered(admin.page("forget-account", account="alcie")) == set()


def test_a_persons_copy_is_downloaded_and_never_shown_as_a_page(ledger, admin):
    ledger.remember("acme/alice", text="Vegetarian")
    ledger.remember("acme/bob", text="Cycles")
    page = admin.page("browse", scope="acme/alice")
    for form in ("a page for the person", "JSON Lines"):
        copy = admin.follow(page, form)
        assert ("Vegetarian" in copy.text, "Cycles" in copy.text) == (True, False)
        assert copy.headers["content-disposition"].startswith("attachment")
    assert Client(ledger, "bot", "writer").page("dump").status_code == 403
