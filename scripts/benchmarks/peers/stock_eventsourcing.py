"""A stock `eventsourcing` application on SQLite, which checks nothing and projects nothing as it writes."""

from collections.abc import Iterator
from itertools import islice

from eventsourcing.application import Application
from eventsourcing.domain import Aggregate
from eventsourcing.persistence import Notification, Tracking
from eventsourcing.sqlite import SQLiteDatastore, SQLiteTrackingRecorder

from scripts.benchmarks import data
from scripts.benchmarks.timing import latencies, rate, seconds


class Note(Aggregate):
    def __init__(self, scope: str, name: str, text: str) -> None:
        self.scope, self.name, self.text = scope, name, text


class NoteView(SQLiteTrackingRecorder):
    """A read model as the library's guide builds one: a row and its position commit together, event by event."""

    def construct_create_table_statements(self) -> list[str]:
        notes = "CREATE TABLE notes (scope TEXT, name TEXT, text TEXT, PRIMARY KEY (scope, name))"
        return [*super().construct_create_table_statements(), notes]

    def add(self, event: Note.Created, tracking: Tracking) -> None:
        with self.datastore.transaction(commit=True) as cursor:
            self._insert_tracking(cursor, tracking)
            cursor.execute("INSERT INTO notes VALUES (?, ?, ?)", (event.scope, event.name, event.text))


def notifications(application: Application) -> Iterator[Notification]:
    start = 1
    while page := application.recorder.select_notifications(start, data.BATCH):
        yield from page
        start = page[-1].id + 1


def measure(folder: str, size: int, scopes: list[str], singles: int, projected: int) -> dict:
    application = Application(env={"PERSISTENCE_MODULE": "eventsourcing.sqlite", "SQLITE_DBNAME": f"{folder}/log.db"})
    decode = application.mapper.to_domain_event
    view = NoteView(SQLiteDatastore(f"{folder}/view.db"))
    view.create_table()

    def save(batch: list[data.Memory]) -> None:
        application.save(*(Note(*memory) for memory in batch))

    def decode_all() -> None:
        for notification in notifications(application):
            decode(notification)

    def project() -> None:
        for notification in islice(notifications(application), projected):
            view.add(decode(notification), Tracking(application.name, notification.id))

    return {
        "bulk": size / sum(latencies(save, data.batches(data.memories(size, scopes)))),
        "decode": size / seconds(decode_all),
        "project": projected / seconds(project),
        "single": rate(save, data.batches(data.memories(singles, scopes, "single"), 1)),
    }
