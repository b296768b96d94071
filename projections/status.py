"""Each memory's revision and status, now and at every earlier position. Content stays in the log; rows point at it."""

from collections.abc import Sequence
from typing import Any

from ledger.domain.claim import ENDINGS
from ledger.domain.events import Event, claims
from ledger.domain.events.erasures import STREAM_ERASURES, ScopeForgotten
from ledger.domain.memory import STATE_EVENTS, MemoryRow, name_key, state_after
from ledger.domain.scopes import subtree
from ledger.domain.status import Verdict, claim_status
from ledger.log.sql import Row
from projections.base import Projection, Rows, Table, on

# The fields of `MemoryRow`. The defaults are those of a plain first revision.
_COLUMNS = """scope TEXT, key INTEGER, sort TEXT DEFAULT 'memory', status TEXT DEFAULT 'published',
    layer TEXT DEFAULT 'semantic', bucket TEXT DEFAULT 'learned', revision INTEGER DEFAULT 1, author TEXT,
    since INTEGER, written INTEGER, version INTEGER DEFAULT 1, about INTEGER, detail INTEGER, superseded_by INTEGER,
    text_of INTEGER, expires INTEGER, review TEXT, mark TEXT, stale INTEGER"""
_PLAIN_COLUMNS = "stream, scope, key, author, since, written"

# Ordinary, visible memories do not pay for the indexes that serve a steward's inbox and charts.
_UNUSUAL = "WHERE status <> 'published'"

VERDICTS: dict[str, Verdict] = {claims.ClaimAdmitted.type: "admitted", claims.ClaimRejected.type: "rejected"}
_VERDICT_BEHIND: dict[str, Verdict] = {"admitted": "admitted", "suspended": "admitted", "rejected": "rejected"}


class MemoryStatus(Projection):
    name = "status"
    version = 3
    holds_content = False
    tables = (
        Table(
            "memories",
            f"stream INTEGER PRIMARY KEY, {_COLUMNS}",
            (
                "(scope) WHERE sort = 'claim'",
                "(scope) WHERE layer = 'procedural'",
                "(scope, written) WHERE sort = 'correction'",
                "(about, written) WHERE about IS NOT NULL",
                "(layer, written) WHERE layer <> 'semantic'",
                "(scope) WHERE written <> stream OR status <> 'published' OR expires IS NOT NULL",
                "(expires) WHERE expires IS NOT NULL",
                f"(status, scope, since, sort, expires) {_UNUSUAL}",
            ),
            unique=("(scope, key)",),
        ),
        Table(
            "past_memories",
            f"stream INTEGER, {_COLUMNS}, until INTEGER PRIMARY KEY",
            (
                "(scope, key, until)",
                "(stream, until)",
                f"(status, scope, since, until, sort, expires) {_UNUSUAL}",
            ),
        ),
        Table(
            "challenges",
            "stream INTEGER, number INTEGER, scope TEXT, author TEXT, confinement TEXT, disputing INTEGER, "
            "PRIMARY KEY (stream, number)",
            ("(scope)", "(author, stream)", "(stream) WHERE disputing = 1", "(author, stream) WHERE disputing = 1"),
            clustered=True,
        ),
    )

    def fold(self, events: Sequence[Event], rows: Rows) -> None:
        """Events about memories are most of any log, so they wait to be folded together."""
        waiting: list[Event] = []
        for event in events:
            if event["type"] in STATE_EVENTS:
                waiting.append(event)
            elif handler := self._handlers.get(event["type"]):
                _fold_states(waiting, rows)
                waiting = []
                handler(self, event, rows)
        _fold_states(waiting, rows)

    @on(claims.ClaimProposed)
    def propose(self, event: Event, rows: Rows) -> None:
        if content := event["content"]:
            at, key = event["position"], name_key(event["scope"], content["id"])
            row = MemoryRow(
                at, event["scope"], key, "claim", "candidate", "semantic", "system", 1, event["actor"], at, at, 1
            )
            rows.add("memories", row[:-1])

    @on(claims.ClaimAdmitted, claims.ClaimRejected)
    def judge(self, event: Event, rows: Rows) -> None:
        _reassess(event, rows, VERDICTS[event["type"]])

    @on(claims.ClaimChallenged)
    def challenge(self, event: Event, rows: Rows) -> None:
        facts = event["facts"]
        by = (event["actor"], facts.get("within", event["scope"]))
        rows.add("challenges", (event["stream"], facts["challenge"], event["scope"], *by, int(facts["evidenced"])))
        if facts["evidenced"]:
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
        facts = event["facts"]
        for table in self.tables:
            rows.execute(f"DELETE FROM {{{table.name}}} WHERE stream IN [?]", [facts["streams"]])
        for name in ("{memories}", "{past_memories}") if "revised" in facts else ():
            revisions = [facts["revised"], facts["positions"]]
            rows.execute(f"DELETE FROM {name} WHERE stream IN [?] AND written + 0 IN [?]", revisions)

    @on(ScopeForgotten)
    def forget(self, event: Event, rows: Rows) -> None:
        for table in self.tables:
            rows.execute(f"DELETE FROM {{{table.name}}} WHERE scope >= ? AND scope < ?", subtree(event["scope"]))


def _fold_states(events: list[Event], rows: Rows) -> None:
    changed = {event["stream"] for event in events if event["version"] > 1}
    taken = rows.select("DELETE FROM {memories} WHERE stream IN [?] RETURNING *", [list(changed)]) if changed else []
    states: dict[int, MemoryRow | None] = {row[0]: MemoryRow(*row) for row in taken}
    # Plain first revisions are most rows, and leave most columns to their defaults.
    plain: list[Row] = []
    plain_entries: list[Row] = []
    for event in events:
        stream, scope, facts, content = event["stream"], event["scope"], event["facts"], event["content"]
        if stream not in changed and content and _is_plain(facts) and "expires_at" not in content:
            row = (stream, scope, name_key(scope, content["id"]), facts.get("author") or event["actor"], stream, stream)
            if "about" in facts:
                plain_entries.append((*row, facts["about"]))
            else:
                plain.append(row)
            continue
        before = states.get(stream)
        states[stream] = after = state_after(before, event)
        if before and (after is None or after.since != before.since):
            rows.add("past_memories", (*before[:-1], event["position"]))
    rows.add_all("memories", _PLAIN_COLUMNS, plain)
    rows.add_all("memories", f"{_PLAIN_COLUMNS}, about", plain_entries)
    for state in states.values():
        if state:
            rows.add("memories", state[:-1])


def _is_plain(facts: dict[str, Any]) -> bool:
    return facts["layer"] == "semantic" and facts["bucket"] == "learned" and "correction" not in facts


def _change(event: Event, rows: Rows, **columns: Any) -> None:
    close = "INSERT INTO {past_memories} SELECT m.*, ? FROM {memories} m WHERE stream = ?"
    rows.execute(close, [event["position"], event["stream"]])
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
