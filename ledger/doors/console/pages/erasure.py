"""Forgetting a scope: the dry run, the typed confirmation, the receipt."""

from unicodedata import normalize

from starlette.responses import Response

from ledger.domain.errors import NotFound
from ledger.domain.events.erasures import ScopeForgotten
from ledger.domain.scopes import ROOT
from ledger.doors.console.visit import Visit, redirect


def rehearse(visit: Visit, *, mistyped: bool = False) -> Response:
    if visit.at is not None:
        return redirect(visit.url("forget", at=None))
    counts = None if visit.scope == ROOT else visit.ledger.forget(visit.scope, dry_run=True)
    children = visit.ledger.scopes(visit.scope, limit=12, cursor=visit.text("scopes"))
    return visit.render("forget.html", 422 if mistyped else 200, counts=counts, children=children, mistyped=mistyped)


def forget(visit: Visit) -> Response:
    if normalize("NFC", (visit.text("confirmation") or "").strip()) != normalize("NFC", visit.scope):
        return rehearse(visit, mistyped=True)
    done = visit.ledger.forget(visit.scope)
    # A redirect, so that reloading the receipt cannot forget the scope again.
    return redirect(
        visit.url("receipt", position=done.position, complete=visit.vouch(done.position) if done.complete else None)
    )


def receipt(visit: Visit) -> Response:
    position = visit.number("position") or 1
    found = visit.ledger.log(visit.scope, after=position - 1, through=position, types=[ScopeForgotten.type]).items
    if not found:
        raise NotFound(f"nothing in {visit.scope!r} was forgotten at position {position}")
    return visit.render("receipt.html", event=found[0], complete=visit.text("complete") == visit.vouch(position))
