"""What record requests build: abouts, dimensions, evidence, relations, and entries' coordinates."""

from ledger.domain.events import Event
from ledger.domain.events.erasures import MemoryDeleted, ScopeForgotten
from ledger.domain.events.graph import AboutOpened, DimensionDeclared, EvidenceRecorded, RelationRecorded
from ledger.domain.events.memories import MemoryWritten
from ledger.domain.events.repairs import WritesVoided
from ledger.domain.memory import name_key
from ledger.domain.scopes import subtree
from ledger.domain.times import instant
from projections.base import OPEN, Projection, Rows, Table, on

# The `about` of an about's own node. No stream has this number.
NO_ABOUT = 0

_SORTS = {AboutOpened.type: "about", DimensionDeclared.type: "dimension", EvidenceRecorded.type: "evidence"}
_VOIDED = {"relation": "relations", "evidence": "nodes"}
_VERSIONED = "since INTEGER PRIMARY KEY, until INTEGER, stream INTEGER, version INTEGER"


class Graph(Projection):
    name = "graph"
    version = 2
    holds_content = False
    tables = (
        Table(
            "nodes",
            f"{_VERSIONED}, scope TEXT, about INTEGER, sort TEXT, key INTEGER",
            ("(scope, about, key)", "(stream)"),
        ),
        Table(
            "relations",
            f"{_VERSIONED}, about INTEGER, source INTEGER, target INTEGER, key INTEGER",
            ("(source, target, key)", "(target)", "(stream)", "(about)"),
        ),
        # `evidence` is the `since` of one version of an evidence node.
        Table(
            "supports",
            "entry INTEGER, evidence INTEGER, PRIMARY KEY (entry, evidence)",
            ("(evidence)",),
            clustered=True,
        ),
        Table(
            "coordinates",
            "stream INTEGER, since INTEGER, dimension INTEGER, until INTEGER, "
            "time TEXT, sequence INTEGER, rank INTEGER, PRIMARY KEY (stream, since, dimension)",
            (
                "(dimension, time) WHERE time IS NOT NULL",
                "(dimension, sequence) WHERE sequence IS NOT NULL",
                "(dimension, rank) WHERE rank IS NOT NULL",
            ),
            clustered=True,
        ),
    )

    @on(MemoryWritten)
    def place_entry(self, event: Event, rows: Rows) -> None:
        if event["version"] > 1 and ("about" in event["facts"] or "copies" in event["facts"]):
            _close("coordinates", event, rows)
        if "about" in event["facts"] and (content := event["content"]):
            for dimension, coordinate in zip(event["facts"]["dimensions"], content["coordinates"], strict=True):
                time = coordinate["occurred_at"] and instant(coordinate["occurred_at"])
                axes = (time, coordinate["sequence"], coordinate["rank"])
                rows.add("coordinates", (event["stream"], event["position"], dimension, OPEN, *axes))

    @on(*_SORTS)
    def add_node(self, event: Event, rows: Rows) -> None:
        if event["version"] > 1:
            _close("nodes", event, rows)
        if content := event["content"]:
            about = event["facts"].get("about", NO_ABOUT)
            rows.add(
                "nodes",
                (
                    *_version(event),
                    event["scope"],
                    about,
                    _SORTS[event["type"]],
                    name_key(event["scope"], content["id"]),
                ),
            )
            for entry in event["facts"].get("supports", ()):
                rows.add("supports", (entry, event["position"]))

    @on(RelationRecorded)
    def relate(self, event: Event, rows: Rows) -> None:
        if event["version"] > 1:
            _close("relations", event, rows)
        if content := event["content"]:
            facts = event["facts"]
            rows.add(
                "relations",
                (*_version(event), facts["about"], facts["source"], facts["target"], name_key("", content["rel"])),
            )

    @on(WritesVoided)
    def void(self, event: Event, rows: Rows) -> None:
        """If an earlier version stands, a copy of it follows instead."""
        if (table := _VOIDED.get(event["facts"]["sort"])) and event["facts"]["state"].get("reverted"):
            _close(table, event, rows)

    @on(MemoryDeleted)
    def delete(self, event: Event, rows: Rows) -> None:
        streams, positions = event["facts"]["streams"], event["facts"]["positions"]
        positions = positions + [
            since for (since,) in rows.select("SELECT since FROM {nodes} WHERE stream IN [?]", [streams])
        ]
        rows.execute("DELETE FROM {nodes} WHERE since IN [?]", [positions])
        rows.execute("DELETE FROM {supports} WHERE evidence IN [?]", [positions])
        rows.execute("DELETE FROM {supports} WHERE entry IN [?]", [streams])
        rows.execute("DELETE FROM {relations} WHERE stream IN [?]", [streams])
        rows.execute("DELETE FROM {coordinates} WHERE stream IN [?]", [streams])
        if revised := event["facts"].get("revised"):
            rows.execute("DELETE FROM {coordinates} WHERE stream IN [?] AND since IN [?]", [revised, positions])

    @on(ScopeForgotten)
    def forget(self, event: Event, rows: Rows) -> None:
        nodes = "FROM {nodes} WHERE scope >= ? AND scope < ?"
        for statement in (
            "DELETE FROM {supports} WHERE evidence IN (SELECT since " + nodes + ")",
            "DELETE FROM {relations} WHERE about IN (SELECT stream " + nodes + ")",
            "DELETE FROM {coordinates} WHERE dimension IN (SELECT stream " + nodes + ")",
            "DELETE " + nodes,
        ):
            rows.execute(statement, subtree(event["scope"]))


def _version(event: Event) -> tuple[int, int, int, int]:
    return event["position"], OPEN, event["stream"], event["version"]


def _close(table: str, event: Event, rows: Rows) -> None:
    rows.execute(
        f"UPDATE {{{table}}} SET until = ? WHERE stream = ? AND until = ?", [event["position"], event["stream"], OPEN]
    )
