"""Every page by its address, and every action by the value of its button."""

from collections.abc import Callable

from starlette.responses import Response

from ledger.doors.console.actions import administering, curating, reviewing
from ledger.doors.console.forms import Done, Form
from ledger.doors.console.pages import admin, browsing, inbox, memory, past, repair
from ledger.doors.console.visit import Visit

PAGES: dict[str, Callable[[Visit], Response]] = {
    "": browsing.home,
    "inbox": inbox.inbox,
    "overview": inbox.overview,
    "browse": browsing.browse,
    "profile": browsing.profile,
    "transcript": browsing.transcript,
    "staging": browsing.staging,
    "search": browsing.search,
    "recall": browsing.recall,
    "memory": memory.memory,
    "changes": past.changes,
    "log": past.log,
    "account": past.activity,
    "run": past.activity,
    "repair": repair.repair,
    "revert": repair.plan,
    "receipt": repair.receipt,
    "proof": repair.proof,
    "access": admin.access,
    "policy": admin.policy,
    "forget": admin.forget,
    "forget-account": admin.forget_account,
    "dump": admin.dump,
    "status": admin.status,
}

ACTIONS: dict[str, Callable[[Visit, Form], Done]] = {
    **dict.fromkeys(reviewing.REVIEWS, reviewing.review),
    "accept_many": reviewing.review_many,
    "reject_many": reviewing.review_many,
    "add": curating.add,
    "edit": curating.edit,
    "retire": curating.retire,
    "reinstate": curating.reinstate,
    "delete": curating.delete,
    "redact": curating.redact,
    "correct": curating.correct,
    "discard": curating.discard,
    "grant": administering.grant,
    "revoke": administering.revoke,
    "create_token": administering.create_token,
    "revoke_token": administering.revoke_token,
    "set_policy": administering.set_policy,
    "sweep": administering.sweep,
    "forget": administering.forget,
    "forget_account": administering.forget_account,
    "revert": administering.revert,
}
