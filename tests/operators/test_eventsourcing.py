"""The `eventsourcing` library's own readers, on a ledger."""

import pytest
from eventsourcing.persistence import ProgrammingError
from eventsourcing.projection import ApplicationSubscription
from eventsourcing.system import NotificationLogReader
from eventsourcing.utils import get_topic

from ledger import Forbidden
from ledger.domain.events import EVENT_TYPES
from ledger.domain.events.claims import ClaimAdmitted
from ledger.domain.events.memories import MessageAppended
from ledger.doors.eventsourcing import LedgerApplication, LedgerRecorder
from tests.audit.samples import every_event
from tests.contract.helpers import get, items


@pytest.fixture
def app(ledger, db):
    with LedgerApplication(env={"MEMORY_LEDGER_DB": db, "PERSISTENCE_MODULE": "eventsourcing.sqlite"}) as app:
        yield app


def test_the_manuals_projection_follows_a_ledger(db, examples, monkeypatch):
    monkeypatch.setenv("MEMORY_LEDGER_DB", db)
    exec(examples("projections.md", "python")[-1], {"__name__": "manual"})


def test_the_notification_reader_gives_every_type_of_event_as_its_class(ledger, app):
    assert app.recorder.max_notification_id() is None
    every_event(ledger)
    log, notifications = items(ledger.log, "/"), list(NotificationLogReader(app.notification_log).read(start=1))
    assert app.recorder.max_notification_id() == len(log)
    for view, notification in zip(log, notifications, strict=True):
        event = app.mapper.to_domain_event(notification)
        assert (type(event), notification.id, event.originator_id) == (
            EVENT_TYPES[view.type],
            view.position,
            view.stream,
        )
        assert (event.content, event.run, event.timestamp.tzname()) == (view.content, view.run, "UTC")
        assert {name: getattr(event, name) for name in event.fact_names} == dict.fromkeys(event.fact_names) | view.facts


def test_notifications_are_selected_by_range_topic_and_stream(ledger, app, story):
    story(ledger)
    select = app.recorder.select_notifications
    assert [each.id for each in select(3, 10, 5)] == [3, 4, 5]
    assert [each.id for each in select(3, 2, inclusive_of_start=False)] == [4, 5]
    assert select(None, 9, topics=["claim.admitted"]) == select(None, 9, topics=[get_topic(ClaimAdmitted)]) != []
    stream = get(ledger, "acme", "sys:b").stream
    assert [event.type for event in app.events.get(stream, gt=1, desc=True)] == ["claim.challenged", "claim.admitted"]
    assert app.recorder.select_events(stream + 1000) == []


def test_the_library_upcasts_a_stored_event_to_its_classes_version(ledger, app, monkeypatch):
    position = ledger.append_transcript("acme", role="user", text="Hello").position
    monkeypatch.setattr(MessageAppended, "class_version", 2, raising=False)
    monkeypatch.setattr(MessageAppended, "upcast_v1_v2", lambda state: state.update(channel="chat"), raising=False)
    with ApplicationSubscription(app, gt=position - 1) as subscription:
        event, tracking = next(subscription)
    assert (event.channel, tracking.notification_id) == ("chat", position)


def test_the_recorder_keeps_to_the_handles_rights_and_only_reads(ledger, story):
    story(ledger)
    with pytest.raises(Forbidden):
        LedgerRecorder(ledger.as_account("bot"), "acme").select_notifications(1, 10)
    with pytest.raises(ProgrammingError, match="decides its own events"):
        LedgerRecorder(ledger).insert_events([])
