"""A user's projection, for `project` to fold."""

from ledger import ERASURES, Event, Projection, Rows, Table, on


class Lengths(Projection):
    name = "lengths"
    tables = (
        Table(
            "lengths",
            "position INTEGER PRIMARY KEY, stream INTEGER, scope TEXT, length INTEGER",
            ("(stream)", "(scope)"),
        ),
    )

    @on("memory.written")
    def write(self, event: Event, rows: Rows) -> None:
        if memory := event["content"]:
            rows.add("lengths", (event["position"], event["stream"], event["scope"], len(memory["text"])))

    @on(*ERASURES)
    def erase(self, event: Event, rows: Rows) -> None:
        rows.erase("lengths", event)
