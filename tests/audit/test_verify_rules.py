"""Events that are well sealed and properly folded, but that the ledger would have refused."""

import pytest

from ledger.domain.events import claims, erasures, memories, rights
from tests.audit.samples import position_of
from tests.audit.tampering import forge
from tests.contract.helpers import account, dispute, get, items, propose

GROUND = {"content": {"ground": "because"}}
MESSAGE = {"content": {"role": "user", "text": "hello"}}


@pytest.fixture
def db(sqlite_db):
    """These checks run in Python, on envelopes, so one database is enough."""
    return sqlite_db


def end_of(ledger, scope, id):
    stream = get(ledger, scope, id).stream
    return stream, max(event.version for event in items(ledger.log, scope) if event.stream == stream)


def written(id, revision, **facts):
    content = {"id": id, "text": "forged", "salience": 0.5, "origin": None, "metadata": {}}
    return {"revision": revision, "layer": "semantic", "bucket": "user", "content": content, **facts}


def assert_named(ledger, position, words):
    result = ledger.verify()
    assert result.bad_position == position, result
    assert words in result.fault


@pytest.mark.parametrize(
    ("actor", "scope", "kind", "id", "fields", "words"),
    [
        ("bot", "shop", claims.ClaimAdmitted, "sys:wrong", GROUND, "role steward"),
        ("bot", "shop", memories.MessageAppended, None, MESSAGE, "role writer"),
        (
            "temp",
            "shop",
            claims.ClaimChallenged,
            "sys:new",
            GROUND | {"challenge": 1, "evidenced": True},
            "role reader",
        ),
        ("zoe", "shop", claims.ClaimChallenged, "sys:new", GROUND | {"challenge": 1, "evidenced": True}, "role reader"),
        ("sam", "shop", rights.RoleGranted, None, {"account": "~x", "role": "admin", "read_only": False}, "role admin"),
        ("bot", "shop/ann", memories.MemoryWritten, "home", written("home", 2), "role steward"),
        ("bot", "shop/ann", memories.MemoryWritten, None, written("x", 1, correction=True), "staged copy"),
        ("bot", "shop/ann", memories.MemoryWritten, None, written("x", 1, author="owner"), "staged copy"),
        ("bot", "shop/ann", memories.MemoryWritten, "diet", written("diet", 7), "revision 7"),
        ("bot", "shop", claims.ClaimRetracted, "sys:new", GROUND, "only a steward"),
        ("sam", "shop", claims.ClaimAdmitted, "sys:old", GROUND, "final"),
        ("sam", "shop", claims.ChallengeRefuted, "sys:new", GROUND | {"challenge": 1}, "no challenge 1"),
        (
            "sam",
            "shop",
            claims.ClaimChallenged,
            "sys:new",
            GROUND | {"challenge": 4, "evidenced": True},
            "next challenge",
        ),
        ("sam", "shop", claims.ClaimPromoted, "sys:wrong", GROUND, "only an admitted"),
        ("sam", "shop", claims.ClaimSuperseded, "sys:new", {"by": 1, "admission": 1}, "admission"),
        ("sam", "shop", claims.ClaimAdmitted, "refund", GROUND, "does not belong"),
        ("sam", "shop", memories.ProcedureRejected, "e1", {"revision": 1}, "procedure"),
        ("owner", "shop", rights.RoleRevoked, None, {"account": "~x"}, "did not exist"),
        ("owner", "shop", rights.ScopeNamed, None, {"content": None}, "commitment"),
        ("owner", "other", rights.ScopeNamed, None, {"content": {"name": "bank"}}, "pseudonym"),
    ],
)
def test_an_event_that_broke_a_right_or_a_rule_is_named(story, actor, scope, kind, id, fields, words):
    onto = id and end_of(story, scope, id)
    assert_named(story, forge(story, actor, scope, kind, onto, **fields), words)


def test_a_read_only_grant_permits_no_event(story):
    account(story, "auditor", "admin", "/", read_only=True)
    assert_named(story, forge(story, "auditor", "shop", memories.MessageAppended, **MESSAGE), "role writer")


def test_a_later_grant_does_not_excuse_an_event(story):
    position = forge(story, "eve", "shop", memories.MessageAppended, **MESSAGE)
    story.grant("shop", account="eve", role="admin")
    assert_named(story, position, "role writer")


def test_withdrawing_anothers_challenge_is_named(story):
    dispute(story, "sys:new")
    onto = end_of(story, "shop", "sys:new")
    assert_named(story, forge(story, "bot", "shop", claims.ChallengeWithdrawn, onto, challenge=1, **GROUND), "another")


@pytest.mark.parametrize("field", ["streams", "positions"])
def test_an_erasure_that_reaches_into_another_scope_is_named(story, field):
    facts = {"streams": [get(story, "shop/ann", "diet").stream], "positions": []}
    facts[field].append(position_of(story, "evidence.recorded"))
    assert_named(story, forge(story, "bot", "shop/ann", erasures.MemoryDeleted, **facts), "erases more")


def test_a_writers_deletion_of_a_correction_is_named(story):
    streams = [get(story, "shop/ann", "home").stream]
    position = forge(story, "bot", "shop/ann", erasures.MemoryDeleted, streams=streams, positions=[])
    assert_named(story, position, "role steward")


def test_rights_that_reach_upward_and_rights_since_lost_are_honoured(ledger):
    boss = account(ledger, "boss", "admin", "corp/team")
    writer = account(boss, "writer", "writer", "corp/team/desk")
    propose(writer, scope="corp")
    propose(writer, scope="/")
    dispute(writer, scope="/")
    writer.withdraw("/", id="sys:a", challenge=1, ground="no")
    writer.retract("corp", id="sys:a", ground="no")
    ledger.correction("corp/team/desk", id="home", text="Oslo", fields={})
    writer.publish("corp/team/desk")
    boss.revoke("corp/team/desk", account="writer")
    boss.forget("corp/team")
    boss.revoke("corp/team", account="boss")
    assert ledger.verify().fault is None
