"""An admin's pages: access, policy, forgetting, a person's copy, and the ledger's status."""

from starlette.responses import Response, StreamingResponse

from ledger.domain.scopes import ROOT
from ledger.doors.console.addresses import redirect
from ledger.doors.console.visit import Visit
from ledger.maintenance.dumping import DumpFile

_ROWS_A_PAGE = 50


def access(visit: Visit) -> Response:
    return visit.render(
        "access.html",
        grants=visit.ledger.grants(visit.scope, limit=_ROWS_A_PAGE, cursor=visit.query.text("cursor")),
        tokens=visit.ledger.tokens(visit.scope, limit=_ROWS_A_PAGE, cursor=visit.query.text("tokens")),
    )


def policy(visit: Visit) -> Response:
    due = visit.perform("sweep", dry_run=True) if visit.as_of is None and visit.reads_as("admin") else None
    return visit.render("policy.html", policy=visit.read("policy"), due=due)


def forget(visit: Visit) -> Response:
    if visit.as_of is not None:
        return redirect(visit.here(at=None))
    visit.require("admin")
    return visit.render(
        "forget.html",
        plan=None if visit.scope == ROOT else visit.ledger.forget(visit.scope, dry_run=True),
        children=visit.ledger.scopes(visit.scope, limit=12, cursor=visit.query.text("scopes")),
    )


def forget_account(visit: Visit) -> Response:
    account = visit.query.text("account")
    plan = visit.perform("forget_account", scope=ROOT, account=account, dry_run=True)
    known = visit.perform("has_account", scope=ROOT, account=account).exists
    return visit.render("forget_account.html", plan=plan, account=account, known=known)


def dump(visit: Visit) -> Response:
    """Download a person's own copy."""
    html = visit.query.text("format") == "html"
    file = DumpFile(visit.ledger, visit.scope, account=visit.query.text("account"), html=html)
    download = {"Content-Disposition": f'attachment; filename="dump.{"html" if html else "jsonl"}"'}
    return StreamingResponse(file, media_type="application/octet-stream", headers=download)


def status(visit: Visit) -> Response:
    visit.require("admin", ROOT)
    return visit.render(
        "status.html", status=visit.host.owner.status(), waiting=sum(visit.ledger.inbox(ROOT, limit=1).counts.values())
    )
