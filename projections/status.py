"""Each memory's revision and status, now and at every earlier position. Text stays in the log; rows point at it."""

from collections.abc import Sequence
from typing import Any

from ledger.domain.claim import ENDINGS
from ledger.domain.events import Event, claims
from ledger.domain.events.erasures import STREAM_ERASURES, ScopeForgotten
from ledger.domain.events.memories import MemoryWritten, ProcedureApproved, ProcedureRejected
from ledger.domain.scopes import subtree
from ledger.domain.status import Verdict, claim_status, written_status
from ledger.log.sql import Row
from projections.base import Projection, Rows, Table, on
from projections.memories import MemoryRow

# `since` is the position from which the row holds. `written` is that of the revision's event, whose stream `version`
# and content it shares. `detail` is that of the event with an approval's bindings or a promotion's stance.
_COLUMNS = """scope TEXT, id TEXT, sort TEXT, status TEXT, layer TEXT, bucket TEXT, revision INTEGER, author TEXT,
    since INTEGER, written INTEGER, version INTEGER, about INTEGER, detail INTEGER, superseded_by INTEGER"""

# Only claims and procedures pay for the indexes that serve a steward's inbox and charts.
_REVIEWED = "WHERE status <> 'published'"

_VERDICTS: dict[str, Verdict] = {claims.ClaimAdmitted.type: "admitted", claims.ClaimRejected.type: "rejected"}
_VERDICT_BEHIND: dict[str, Verdict] = {"admitted": "admitted", "suspended": "admitted", "rejected": "rejected"}


class MemoryStatus(Projection):
    name = "status"
    tables = (
        Table(
            "memories",
            f"stream INTEGER PRIMARY KEY, {_COLUMNS}",
            (
                "(scope, id)",
                "(scope, id) WHERE sort = 'claim'",
                "(scope, id) WHERE layer = 'procedural'",
                "(scope, written) WHERE bucket = 'user'",
                "(about, written) WHERE about IS NOT NULL",
                f"(status, since, scope) {_REVIEWED}",
            ),
        ),
        Table(
            "past_memories",
            f"stream INTEGER, {_COLUMNS}, until INTEGER PRIMARY KEY",
            (
                "(scope, id, until)",
                "(stream, until)",
                f"(status, since, until, scope) {_REVIEWED}",
                f"(status, until, scope) {_REVIEWED}",
            ),
        ),
        Table(
            "challenges",
            "stream INTEGER, number INTEGER, scope TEXT, author TEXT, disputing INTEGER, PRIMARY KEY (stream, number)",
            ("(scope)", "(author, stream)", "(stream) WHERE disputing = 1"),
            clustered=True,
        ),
    )

    def fold(self, events: Sequence[Event], rows: Rows) -> None:
        """Writes are most of any log, so those that revise a memory wait to be made together."""
        revisions: dict[int, Row] = {}
        written = MemoryWritten.type
        for event in events:
            if event["type"] != written:
                if handler := self._handlers.get(event["type"]):
                    _revise(revisions, rows)
                    handler(self, event, rows)
            elif event["content"] and event["version"] == 1:
                rows.add("memories", _written_row(event))
            elif event["content"]:
                if event["stream"] in revisions:
                    _revise(revisions, rows)
                revisions[event["stream"]] = _written_row(event)
        _revise(revisions, rows)

    @on(ProcedureApproved)
    def approve(self, event: Event, rows: Rows) -> None:
        _change(event, rows, status="approved", detail=event["position"])

    @on(ProcedureRejected)
    def reject(self, event: Event, rows: Rows) -> None:
        _change(event, rows, status="rejected", detail=None)

    @on(claims.ClaimProposed)
    def propose(self, event: Event, rows: Rows) -> None:
        if content := event["content"]:
            identity = (event["stream"], event["scope"], content["id"], "claim")
            state = (claim_status(None, disputed=False), "semantic", "system", 1, event["actor"])
            rows.add("memories", (*identity, *state, event["position"], event["position"], 1, None, None, None))

    @on(claims.ClaimAdmitted, claims.ClaimRejected)
    def judge(self, event: Event, rows: Rows) -> None:
        _reassess(event, rows, _VERDICTS[event["type"]])

    @on(claims.ClaimChallenged)
    def challenge(self, event: Event, rows: Rows) -> None:
        facts = event["facts"]
        rows.add(
            "challenges", (event["stream"], facts["challenge"], event["scope"], event["actor"], int(facts["evidenced"]))
        )
        _reassess(event, rows)

    @on(claims.ChallengeRefuted, claims.ChallengeWithdrawn)
    def close_challenge(self, event: Event, rows: Rows) -> None:
        challenge = [event["stream"], event["facts"]["challenge"]]
        rows.execute("UPDATE {challenges} SET disputing = 0 WHERE stream = ? AND number = ?", challenge)
        _reassess(event, rows)

    @on(*ENDINGS)
    def end(self, event: Event, rows: Rows) -> None:
        stance = event["position"] - 1 if event["type"] == claims.ClaimPromoted.type else None
        _change(event, rows, status=ENDINGS[event["type"]], detail=stance, superseded_by=event["facts"].get("by"))

    @on(*STREAM_ERASURES)
    def erase_streams(self, event: Event, rows: Rows) -> None:
        for table in self.tables:
            rows.execute(f"DELETE FROM {{{table.name}}} WHERE stream IN [?]", [event["facts"]["streams"]])

    @on(ScopeForgotten)
    def forget(self, event: Event, rows: Rows) -> None:
        for table in self.tables:
            rows.execute(f"DELETE FROM {{{table.name}}} WHERE scope >= ? AND scope < ?", subtree(event["scope"]))


def _written_row(event: Event) -> Row:
    facts, position = event["facts"], event["position"]
    return (
        event["stream"],
        event["scope"],
        event["content"]["id"],
        "correction" if "correction" in facts else "memory",
        written_status(facts["layer"]),
        facts["layer"],
        facts["bucket"],
        facts["revision"],
        facts.get("author") or event["actor"],
        position,
        position,
        event["version"],
        facts.get("about"),
        None,
        None,
    )


def _revise(revisions: dict[int, Row], rows: Rows) -> None:
    """Puts each waiting row in place of its stream's, which joins the past."""
    if not revisions:
        return
    for old in rows.select("DELETE FROM {memories} WHERE stream IN [?] RETURNING *", [list(revisions)]):
        new = revisions[old[0]]
        rows.add("past_memories", (*old, MemoryRow._make(new).since))
        rows.add("memories", new)
    revisions.clear()


def _change(event: Event, rows: Rows, **columns: Any) -> None:
    retire = "INSERT INTO {past_memories} SELECT m.*, ? FROM {memories} m WHERE stream = ?"
    rows.execute(retire, [event["position"], event["stream"]])
    assignments = "".join(f", {name} = ?" for name in columns)
    rows.execute(
        f"UPDATE {{memories}} SET since = ?{assignments} WHERE stream = ?",
        [event["position"], *columns.values(), event["stream"]],
    )


def _reassess(event: Event, rows: Rows, verdict: Verdict | None = None) -> None:
    for status, disputed in rows.select(
        "SELECT status, EXISTS (SELECT 1 FROM {challenges} c WHERE c.stream = m.stream AND disputing = 1) "
        "FROM {memories} m WHERE stream = ?",
        [event["stream"]],
    ):
        now = claim_status(verdict or _VERDICT_BEHIND.get(status), disputed=bool(disputed))
        if now != status:
            _change(event, rows, status=now)
