"""Random requests, as the pipe takes them."""

from typing import NamedTuple

from tests.simulation import vocabulary as words
from tests.simulation.fields import ClaimFields, MemoryFields, ReadFields, RepairFields
from tests.simulation.model import KEYED
from tests.simulation.model.call import HANDLERS, role_of
from tests.simulation.model.claims import CHALLENGE_QUOTA
from tests.simulation.model.state import within

HISTORICAL = (
    "get_record", "record_page", "inventory_page", "profile", "transcript", "procedures", "claims", "reviews",
    "inspect", "timeline", "trace", "recall", "context", "explain", "policy",
)  # fmt: skip
_PAGED = (
    "record_page", "inventory_page", "transcript", "procedures", "claims", "reviews", "timeline", "diff", "exposure",
    "lineage",
)  # fmt: skip
WEIGHTS = dict.fromkeys(HISTORICAL, 2) | {
    "grant": 4, "revoke": 1, "remember": 12, "amend": 4, "stage": 5, "correction": 2, "publish": 5, "discard": 1.5,
    "append_transcript": 2, "approve_procedure": 2, "reject_procedure": 1, "decide_draft_procedure": 2,
    "propose": 7, "admit": 6, "reject": 1.5, "challenge": 6, "refute": 2, "withdraw": 2, "retract": 1.5, "promote": 1,
    "record": 8, "delete_record": 3, "forget": 0.7, "forget_account": 0.4, "retire": 2, "reinstate": 2, "revert": 3,
    "redact": 2, "set_policy": 1.5, "sweep": 1, "recall": 4, "inspect": 4, "grants": 1, "log": 1, "history": 1,
    "diff": 1, "exposure": 1.5, "batches": 1, "lineage": 1.5, "inbox": 1,
}  # fmt: skip
_REPAIR_WEIGHTS = {op: weight / 5 for op, weight in WEIGHTS.items()} | {
    "remember": 14, "amend": 7, "stage": 4, "publish": 4, "retire": 3, "reinstate": 3, "revert": 7, "redact": 2,
    "delete_record": 3, "forget": 0.4, "approve_procedure": 1.5, "grant": 1.5, "inventory_page": 3, "recall": 3,
}  # fmt: skip


class Mix(NamedTuple):
    """How often each operation comes up, and the names that the requests share."""

    weights: dict
    scopes: tuple
    ids: tuple


MIXES = (
    Mix(WEIGHTS, words.SCOPES, words.IDS),
    Mix(_REPAIR_WEIGHTS, words.SCOPES[:4], words.IDS[:3]),
    Mix(_REPAIR_WEIGHTS, words.SCOPES[:2], words.IDS[:3]),
    Mix(_REPAIR_WEIGHTS | {"set_policy": 3, "sweep": 4, "append_transcript": 2}, words.SCOPES[:3], words.IDS[:4]),
)


class Generator(MemoryFields, ClaimFields, RepairFields, ReadFields):
    """Adds to an operation's own fields those that many operations share."""

    def __init__(self, state, random, mix):
        super().__init__(state, random, mix.scopes, mix.ids)
        self.weights, self.keyed = mix.weights, []

    def any_request(self):
        if self.keyed and self.chance(0.07):
            return self.retry()
        return self.request(self.random.choices(list(self.weights), list(self.weights.values()))[0])

    def request(self, op):
        request = {"op": op, "scope": self.scope(0.1 if op not in KEYED else 0.01)} | getattr(self, op, dict)()
        request.setdefault("as", self._account(request))
        if op in HISTORICAL and self.chance(0.3):
            request["as_of"] = self.moment()
        if op in ("recall", "context") or (HANDLERS[op].writes and op != "revert"):
            request["run"] = self.maybe(0.3 if op in HISTORICAL else 0.7, *words.RUNS)
        if op in _PAGED:
            request["limit"] = self.maybe(0.3, 1, 2, 3)
        if op in (*KEYED, "publish") and self.chance(0.8 if op == "stage" else 0.15):
            request["since"] = self._since()
        if op in KEYED and (op == "record" or self.chance(0.3)):
            request["idempotency_key"] = self.canary()
            self.keyed.append(request)
        if self.chance(0.005):
            return request | self.pick(({"no_such_field": 1}, {"scope": words.SCOPES[0] + "/"}))
        return request

    def retry(self):
        """An earlier keyed write again: as it was, spelled otherwise, by someone else, or with other content."""
        first = self.pick(self.keyed[-10:] if self.chance(0.5) else self.keyed)
        if self.chance(0.2):
            other = self.request(self.pick((first["op"], "remember")))
            return other | {name: first[name] for name in ("scope", "as", "idempotency_key")}
        again = {name: value for name, value in reversed(first.items()) if value is not None}
        if again["op"] == "remember":
            again.setdefault("bucket", "learned")
        if self.chance(0.3):
            again["run"] = self.pick(words.RUNS)
        if self.chance(0.6):
            again["since"] = self.state.position
        return again | {"as": self.pick(words.ACCOUNTS)} if self.chance(0.15) else again

    def flood(self):
        """One reader challenges more claims than the quota allows."""
        scope, account = self.scope(), self.pick(words.ACCOUNTS)
        requests = [{"op": "grant", "scope": scope, "account": account, "role": "reader"}]
        for _ in range(CHALLENGE_QUOTA + 2):
            claim = {"scope": scope, "id": f"sys:{self.canary()}", "evidence_refs": self.evidence_refs()}
            requests.append(claim | {"op": "propose", "text": self.text()})
            requests.append(claim | {"op": "challenge", "ground": self.canary(), "as": account})
        return requests

    def repeat_across_a_change(self):
        """A request, something that may change its answer, and the request again: a trap for stale caches."""
        request = self.request(
            self.pick(("remember", "amend", "stage", "record", "challenge", "record_page", "recall"))
        )
        scope, account = request["scope"], request["as"]
        held = [at for at, name in self.state.grants if name == account and within(scope, at)]
        changes = [
            {"op": "revoke", "scope": self.pick(held or [scope]), "account": account},
            {"op": "grant", "scope": scope, "account": account, "role": "writer"},
            {"op": "forget", "scope": scope},
            {"op": "delete_record", "scope": scope, "id": request.get("id") or self.pick(self.ids), "derived": "erase"},
            {"op": "set_policy", "scope": scope, "guarded": True, "receipts": "all"},
            {"op": "revert", "scope": scope, "after": self.position(), "ground": self.canary()},
            request,
        ]
        return [request, self.pick(changes), request]

    def _since(self):
        """A caller can only have noted the end of an operation."""
        if self.chance(0.6):
            return self.state.position
        return self.state.position_at(self.position()) if self.chance(0.95) else 10**9

    def _account(self, request):
        """Mostly an account that has the role, so that calls get past `forbidden`."""
        handler, scope = HANDLERS[request["op"]], request["scope"]
        able = [
            name
            for name in words.ACCOUNTS
            if role_of(self.state, self.state.account(name), scope, from_below=handler.from_below) >= handler.needs
        ]
        if able and self.chance(0.6):
            return self.pick(able)
        return self.pick(words.ACCOUNTS) if self.chance(0.12) else "owner"
