"""Writing, hiding and erasing single memories, profiles, messages and staging."""

import secrets
from typing import Any

from ledger.domain.errors import Conflict, Invalid, LedgerError
from ledger.doors.console.forms import Done, Form
from ledger.doors.console.legibility import distinct
from ledger.doors.console.preconditions import changed
from ledger.doors.console.visit import Visit
from ledger.doors.wording import counted
from ledger.engine.call import Call
from ledger.operations.publishing import Discarded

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


def _change(visit: Visit, form: Form, op: str, /, **fields: Any) -> Any:
    """Run a write on the form's memory, provided that it is still at the revision that the page showed."""

    def same_revision(call: Call) -> None:
        row = call.memory(form.get("id", ""))
        if row is None or (row.stream, row.revision) != (form.number("stream"), form.number("revision")):
            raise changed()

    return visit.perform_checked(op, scope=form.exact("in"), id=form.exact("id"), check_state=same_revision, **fields)


def _shown_id(form: Form) -> str:
    return distinct(form["id"], 80)


def add(visit: Visit, form: Form) -> Done:
    try:
        added = visit.perform("remember", id=form.text("id"), expected_revision=0, **_memory_fields(form))
    except Conflict as error:
        raise Invalid("is in use here. Open that memory to edit it, or choose another", "id") from error
    return Done(f"You added {distinct(added.id, 80)}. It is {added.status}.", visit.target("memory", id=added.id))


def edit(visit: Visit, form: Form) -> Done:
    """Send only what the person changed, so that the other fields stay exactly as they are."""
    changes = {name: value for name, value in _memory_fields(form).items() if form.changed(name)}
    if not changes:
        raise Invalid("you changed no field")
    if None in changes.values():
        # Only a whole write can clear a field.
        record = visit.perform("get_record", scope=form.exact("in"), id=form.exact("id")).record
        kept = record.model_dump(include=_KEPT_BY_AN_EDIT) | {"derived_from": record.derived_from or None}
        written = _change(visit, form, "remember", **kept | changes)
    else:
        written = _change(visit, form, "amend", **changes)
    return Done(f"You wrote revision {written.revision} of {_shown_id(form)}. It is {written.status}.")


def retire(visit: Visit, form: Form) -> Done:
    _change(visit, form, "retire", ground=form.text("ground"))
    return Done(f"You retired {_shown_id(form)}. A steward can reinstate it.")


def reinstate(visit: Visit, form: Form) -> Done:
    written = _change(visit, form, "reinstate", ground=form.text("ground"), revision=form.number("earlier"))
    return Done(f"You reinstated {_shown_id(form)}, as revision {written.revision}. It is {written.status}.")


def delete(visit: Visit, form: Form) -> Done:
    require_consent(form)
    deleted = _change(visit, form, "delete_record", derived=form.text("derived"))
    if visit.reads_as("steward", scope := form["in"]):
        return Done("You deleted it.", visit.target("receipt", scope=scope, position=deleted.position))
    return Done(f"You deleted {_shown_id(form)}.", visit.target("browse", scope=scope))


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

    def same_count(planned: Discarded) -> None:
        if planned.discarded != form.number("count"):
            raise Conflict("the staging has changed", "expected_counts")

    done = visit.perform_checked(
        "discard", scope=form.get("in", ""), batch=form.exact("batch"), check_result=same_count
    )
    return Done(f"You discarded {counted(done.discarded, 'staged write')}.")
