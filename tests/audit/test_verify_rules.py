"""Events that are well sealed and properly folded, but that the ledger would have refused."""

import pytest

from ledger.domain.events import claims, erasures, memories, repairs, rights
from ledger.log.schema import FORMAT_1_THROUGH
from projections import status
from tests.audit.samples import position_of
from tests.audit.tampering import forge, rewrite, run
from tests.contract.helpers import account, dispute, get, items, propose

GROUND = {"content": {"ground": "because"}}
MESSAGE = {"content": {"role": "user", "text": "hello"}}
VOIDED = {"revert": 1, "sort": "memory", "state": {}, "positions": []}
NOTHING = dict.fromkeys(("memories", "claims", "staged", "messages"), 0)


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
        ("bot", "shop/ann", memories.MemoryRetired, "home", GROUND, "role steward"),
        ("bot", "shop/ann", memories.MemorySuperseded, "home", {"by": 1}, "role steward"),
        ("bot", "shop/ann", memories.MemorySuperseded, "diet", {"by": 1}, "no other memory"),
        ("bot", "shop/ann", memories.MemoryWritten, "diet", written("diet", 3, correction=True), "staged copy"),
        ("bot", "shop/ann", memories.MemoryWritten, "diet", written("diet", 3, copies=1), "role steward"),
        ("sam", "shop/ann", memories.MemoryWritten, "diet", written("diet", 3, copies=1), "earlier version"),
        ("bot", "shop/ann", memories.MemoryWritten, None, written("x", 1, state={"review": "approved"}), "own review"),
        ("bot", "shop/ann", memories.MemoryWritten, None, written("x", 1, sources=[[1, 1, 1]]), "its source 1"),
        ("bot", "shop/ann", repairs.RevertMade, None, GROUND | {"after": 0, "through": 9}, "role steward"),
        ("bot", "shop/ann", erasures.ContentRedacted, None, GROUND | {"redacted": 9}, "role steward"),
        ("sam", "shop/ann", repairs.WritesVoided, "diet", VOIDED, "no part of the revert"),
        ("sam", "shop/ann", repairs.MemoryWithheld, "trip", {}, "only the ledger"),
        ("owner", "shop/ann", repairs.MemoryWithheld, "trip", {}, "though its sources stand"),
        ("sam", "shop", rights.PolicySet, None, {}, "role admin"),
        ("owner", "bank", erasures.ScopeForgotten, None, NOTHING, "legal hold"),
        ("owner", "bank/vault/x", erasures.MemoryDeleted, None, {"streams": [], "positions": []}, "legal hold"),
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


def test_a_fallen_source_with_no_cascade_is_named(story):
    forge(story, "owner", "shop/ann", memories.MemoryRetired, end_of(story, "shop/ann", "home"), **GROUND)
    assert_named(story, get(story, "shop/ann", "member").stream, "a source has fallen")


@pytest.mark.parametrize(
    ("kind", "change", "words"),
    [
        ("revert.made", {"runs": ["~other"]}, "did not select"),
        ("revert.made", {"through": 3}, "did not select"),
        ("writes.voided", {"state": {"mark": "retired"}}, "does not follow"),
    ],
)
def test_a_revert_that_did_other_than_it_says_is_named(story, kind, change, words):
    event = items(story.log, "/", types=[kind])[0]
    voided = position_of(story, "writes.voided")
    rewrite(story, event.position, facts=event.facts | change)
    assert_named(story, voided, words)


def test_a_writers_write_in_a_guarded_scope_is_named(story):
    assert story.as_account("bot").remember("shop/ann", text="Before the guard")
    story.set_policy("shop/ann", guarded=True)
    usual = written("x", 1) | {"bucket": "learned"}
    assert_named(story, forge(story, "bot", "shop/ann", memories.MemoryWritten, **usual), "guarded")


@pytest.mark.parametrize(
    ("id", "kind", "fields"),
    [
        ("sys:new", claims.ClaimAdmitted, GROUND),
        ("refund", memories.ProcedureApproved, {"revision": 1, "content": {"action_tool": None, "precondition": None}}),
    ],
)
def test_passing_ones_own_work_under_four_eyes_is_named(story, id, kind, fields):
    story.set_policy("/", four_eyes=True)
    assert_named(story, forge(story, "sam", "shop", kind, end_of(story, "shop", id), **fields), "four eyes")


def test_a_lower_admin_lifting_a_higher_ones_hold_is_named(story):
    account(story, "keeper", "admin", "bank/vault")
    assert_named(story, forge(story, "keeper", "bank/vault", rights.PolicySet), "lifts a hold")


def over_a_procedure(story):
    story.remember("shop/ann", id="how", text="Ask first", layer="procedural")
    return forge(
        story, "bot", "shop/ann", memories.MemoryWritten, end_of(story, "shop/ann", "how"), **written("how", 2)
    )


def deleting_anothers_revision(story):
    story.amend("shop/ann", id="train", salience=1.0)
    story.as_account("bot").amend("shop/ann", id="train", salience=0.0)
    streams = [get(story, "shop/ann", "train").stream]
    return forge(story, "bot", "shop/ann", erasures.MemoryDeleted, streams=streams, positions=[])


def discarding_anothers_copy(story):
    streams = [story.stage("shop/ann", records=[{"text": "The owner's"}]).position]
    return forge(story, "bot", "shop/ann", erasures.StagingDiscarded, streams=streams, keys=[])


def publishing_a_revoked_accounts_copy(story):
    staged = story.as_account("bot").stage("shop/ann", records=[{"id": "x", "text": "forged"}]).position
    story.revoke("shop/ann", account="bot")
    facts = written("x", 1, staged=staged, author=story.pseudonym(account="bot"))
    return forge(story, "sam", "shop/ann", memories.MemoryWritten, **facts)


@pytest.mark.parametrize(
    "misdeed",
    [over_a_procedure, deleting_anothers_revision, discarding_anothers_copy, publishing_a_revoked_accounts_copy],
)
def test_what_only_format_1_allowed_passes_only_among_its_events(story, misdeed):
    position = misdeed(story)
    assert_named(story, position, "the role")
    run(story, "INSERT INTO ledger_meta VALUES (?, ?)", FORMAT_1_THROUGH, str(position))
    assert story.verify().fault is None


def test_a_second_memory_with_an_id_is_named(story, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(status, "_fold_states", lambda events, rows: None)
        position = forge(story, "bot", "shop/ann", memories.MemoryWritten, **written("diet", 1))
    assert_named(story, position, "the same id")


def test_a_correction_that_became_a_procedure_is_still_a_correction(story):
    story.amend("shop/ann", id="home", layer="procedural")
    story.amend("shop/ann", id="home", text="I live in Bergen")
    assert story.verify().fault is None
    position = forge(story, "bot", "shop/ann", memories.MemoryRetired, end_of(story, "shop/ann", "home"), **GROUND)
    assert_named(story, position, "role steward")
