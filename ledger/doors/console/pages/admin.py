"""An admin's pages: access, policy, forgetting, a person's copy, and the ledger's status."""

from contextlib import ExitStack
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import BinaryIO, cast

from starlette.background import BackgroundTask
from starlette.responses import Response, StreamingResponse

from ledger.domain.scopes import ROOT
from ledger.doors.console.addresses import redirect
from ledger.doors.console.visit import Visit
from ledger.maintenance.dumping import write_dump
from ledger.maintenance.progress import silent

_ROWS_A_PAGE = 50
_DUMP_BYTES_IN_MEMORY = 32 * 2**20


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
    """Download a person's own copy. It is written whole first, so that a failure cannot pass for a short copy."""
    html = visit.query.text("format") == "html"
    with ExitStack() as open_files:
        file = open_files.enter_context(SpooledTemporaryFile(_DUMP_BYTES_IN_MEMORY))
        write_dump(visit.ledger, visit.scope, cast(BinaryIO, file), visit.query.text("account"), html, silent)
        file.seek(0)
        return StreamingResponse(
            iter(partial(file.read, 2**16), b""),
            media_type="application/octet-stream",
            headers={"Content-Disposition": f'attachment; filename="dump.{"html" if html else "jsonl"}"'},
            background=BackgroundTask(open_files.pop_all().close),
        )


def status(visit: Visit) -> Response:
    visit.require("admin", ROOT)
    return visit.render(
        "status.html", status=visit.host.owner.status(), waiting=sum(visit.ledger.inbox(ROOT, limit=1).counts.values())
    )
