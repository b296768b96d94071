"""Writing, hiding and erasing single memories, profiles, messages and staging."""

import secrets
from typing import Any

from ledger.domain.errors import Conflict, Invalid, LedgerError
from ledger.doors.console.forms import Done, Form
from ledger.doors.console.legibility import distinct
from ledger.doors.console.pages.browsing import staged_in_batch
from ledger.doors.console.visit import Visit
from ledger.doors.wording import counted
from ledger.operations.views import MemoryView

_KEPT_BY_AN_EDIT = {"text", "layer", "bucket", "salience", "origin", "metadata", "occurred_at", "expires_at"}


def require_consent(form: Form) -> None:
    if not form.text("sure"):
        raise Invalid("tick the box to confirm this, since it cannot be undone")


def _salience(form: Form) -> float | None:
    try:
        return float(typed) if (typed := form.text("salience")) else None
    except ValueError:
        raise Invalid("should be a number from 0 to 1", "salience") from None


def _memory_fields(form: Form) -> dict[str, Any]:
    return {
        "text": form.get("text", ""),
        "layer": form.text("layer"),
        "bucket": form.text("bucket"),
        "salience": _salience(form),
        "metadata": form.json("metadata") if form.text("metadata") else {},
        "occurred_at": form.time("occurred_at"),
        "expires_at": form.time("expires_at"),
    }


def _as_shown(visit: Visit, form: Form) -> MemoryView:
    """Read the form's memory, and refuse if it is not the revision that the page showed."""
    record: MemoryView = visit.perform("get_record", scope=form.exact("in"), id=form.exact("id")).record
    if (record.stream, record.revision) != (form.number("stream"), form.number("revision")):
        raise Conflict("it has changed", "expected_revision")
    return record


def add(visit: Visit, form: Form) -> Done:
    try:
        added = visit.perform("remember", id=form.text("id"), expected_revision=0, **_memory_fields(form))
    except Conflict as error:
        raise Invalid("is in use here. Open that memory to edit it, or choose another", "id") from error
    return Done(f"You added {distinct(added.id, 80)}. It is {added.status}.", visit.target("memory", id=added.id))


def edit(visit: Visit, form: Form) -> Done:
    """Send only what the person changed, so that the other fields stay exactly as they are."""
    record = _as_shown(visit, form)
    changes = {name: value for name, value in _memory_fields(form).items() if form.changed(name)}
    if not changes:
        raise Invalid("you changed no field")
    which = {"scope": record.scope, "id": record.id, "expected_revision": record.revision}
    if None in changes.values():
        # Only a whole write can clear a field.
        kept = record.model_dump(include=_KEPT_BY_AN_EDIT) | {"derived_from": record.derived_from or None}
        written = visit.perform("remember", **which, **kept | changes)
    else:
        written = visit.perform("amend", **which, **changes)
    return Done(f"You wrote revision {written.revision} of {distinct(record.id, 80)}. It is {written.status}.")


def retire(visit: Visit, form: Form) -> Done:
    record = _as_shown(visit, form)
    visit.perform(
        "retire", scope=record.scope, id=record.id, ground=form.text("ground"), expected_revision=record.revision
    )
    return Done(f"You retired {distinct(record.id, 80)}. A steward can reinstate it.")


def reinstate(visit: Visit, form: Form) -> Done:
    record = _as_shown(visit, form)
    fields = {"ground": form.text("ground"), "revision": form.number("earlier")}
    written = visit.perform("reinstate", scope=record.scope, id=record.id, **fields)
    return Done(f"You reinstated {distinct(record.id, 80)}, as revision {written.revision}. It is {written.status}.")


def delete(visit: Visit, form: Form) -> Done:
    require_consent(form)
    record = _as_shown(visit, form)
    deleted = visit.perform("delete_record", scope=record.scope, id=record.id, derived=form.text("derived"))
    if visit.reads_as("steward", record.scope):
        return Done("You deleted it.", visit.target("receipt", scope=record.scope, position=deleted.position))
    return Done(f"You deleted {distinct(record.id, 80)}.", visit.target("browse", scope=record.scope))


def redact(visit: Visit, form: Form) -> Done:
    require_consent(form)
    position = form.number("position")
    visit.perform("redact", scope=form.exact("in"), position=position, ground=form.text("ground"))
    return Done(f"You erased the words of event {position}.")


def correct(visit: Visit, form: Form) -> Done:
    """Stage a correction of one field, and publish it in a batch of its own."""
    field, batch = form.text("field"), f"console-{secrets.token_hex(8)}"
    if field is None:
        raise Invalid("is required", "field")
    value = form.json("value") if form.text("json") else form.get("value", "").strip()
    text = form.text("text") or f"{field}: {form.text('value') or ''}"
    visit.perform("correction", id=f"correction:{field}", text=text, fields={field: value}, batch=batch)
    try:
        visit.perform("publish", batch=batch)
    except LedgerError:
        visit.perform("discard", batch=batch)
        raise
    return Done(f"You corrected {distinct(field, 80)}.")


def discard(visit: Visit, form: Form) -> Done:
    require_consent(form)
    scope, batch = form.get("in", ""), form.exact("batch")
    if staged_in_batch(visit, scope, batch) != form.number("count"):
        raise Conflict("the staging has changed", "expected_counts")
    dropped = visit.perform("discard", scope=scope, batch=batch).discarded
    return Done(f"You discarded {counted(dropped, 'staged write')}.")
