"""Random requests, as the pipe takes them."""

from tests.simulation import record_requests
from tests.simulation import vocabulary as words
from tests.simulation.dice import Dice
from tests.simulation.model import KEYED
from tests.simulation.model.call import HANDLERS, ROLES
from tests.simulation.model.claims import CHALLENGE_QUOTA
from tests.simulation.model.state import ROOT, open_challenges, within

WRITES = {
    "grant": 4, "revoke": 1, "remember": 10, "stage": 5, "correction": 3, "publish": 5, "discard": 1.5,
    "append_transcript": 2, "approve_procedure": 2, "reject_procedure": 1, "decide_draft_procedure": 2,
    "propose": 7, "admit": 6, "reject": 1.5, "challenge": 6, "refute": 2, "withdraw": 2, "retract": 1.5, "promote": 1,
    "record": 8, "delete_record": 3, "forget": 0.7, "forget_account": 0.4,
}  # fmt: skip
HISTORICAL = (
    "get_record", "record_page", "inventory_page", "profile", "transcript", "procedures", "claims", "reviews",
    "inspect", "timeline", "trace", "recall", "context", "explain",
)  # fmt: skip
WEIGHTS = (
    WRITES
    | dict.fromkeys(HISTORICAL, 2)
    | dict.fromkeys(("grants", "log", "history", "diff", "exposure", "batches"), 1)
)
WEIGHTS |= {"recall": 4, "inspect": 4}
_PAGED = (
    "record_page",
    "inventory_page",
    "transcript",
    "procedures",
    "claims",
    "reviews",
    "timeline",
    "diff",
    "exposure",
)


class Generator(Dice):
    """A method named after an operation gives its fields. `request` adds those that many operations share."""

    def __init__(self, state, random):
        super().__init__(state, random)
        self.keyed = []

    def any_request(self):
        if self.keyed and self.chance(0.07):
            return self.retry()
        return self.request(self.random.choices(list(WEIGHTS), list(WEIGHTS.values()))[0])

    def request(self, op):
        request = {"op": op, "scope": self.scope(0.1 if op not in KEYED else 0.01)} | getattr(self, op, dict)()
        request.setdefault("as", self._account(request))
        if op in HISTORICAL and self.chance(0.3):
            request["as_of"] = self.moment()
        if op in _PAGED:
            request["limit"] = self.maybe(0.3, 1, 2, 3)
        if op in (*KEYED, "publish") and self.chance(0.8 if op == "stage" else 0.15):
            request["since"] = self._since()
        if op in KEYED and (op == "record" or self.chance(0.4)):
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
        request = self.request(self.pick(("remember", "stage", "record", "challenge", "record_page", "recall")))
        scope, account = request["scope"], request["as"]
        held = [at for at, name in self.state.grants if name == account and within(scope, at)]
        changes = [
            {"op": "revoke", "scope": self.pick(held or [scope]), "account": account},
            {"op": "grant", "scope": scope, "account": account, "role": "writer"},
            {"op": "forget", "scope": scope},
            {"op": "delete_record", "scope": scope, "id": request.get("id") or self.pick(words.IDS)},
            request,
        ]
        return [request, self.pick(changes), request]

    def _since(self):
        return self.state.position if self.chance(0.6) else self.position() if self.chance(0.95) else 10**9

    def _account(self, request):
        scope, from_below = request["scope"], HANDLERS[request["op"]][3]
        near = [name for at, name in self.state.grants if within(scope, at) or (from_below and within(at, scope))]
        if near and self.chance(0.65 if from_below else 0.45):
            return self.pick(near)
        return self.pick(words.ACCOUNTS) if self.chance(0.12) else "owner"

    def grant(self):
        role = self.pick((*ROLES, "Writer", "steward"))
        return {
            "account": self.maybe(0.99, *words.ACCOUNTS) or "owner",
            "role": role,
            "read_only": self.maybe(0.2, True),
        }

    def revoke(self):
        scope, account = self.pick([*self.state.grants, (self.scope(), self.pick(words.ACCOUNTS))])
        return {"scope": scope, "account": account}

    def remember(self):
        return self.memory() | {"expected_revision": self.maybe(0.2, 0, 0, 1, 2)}

    def stage(self):
        return {"records": [self.memory() for _ in range(self.pick((1, 2, 3)))], "batch": self.pick(words.BATCHES)}

    def correction(self):
        fields = {name: self.canary() for name in self.some(("city", "diet", "name"), least=1)}
        given = {"id": self.pick(words.IDS), "text": self.text(), "fields": fields}
        return given | {"salience": self.maybe(0.2, 0.1), "batch": self.pick(words.BATCHES)}

    def publish(self):
        return {"all": True} if self.chance(0.2) else {"batch": self.pick(words.BATCHES)}

    discard = publish

    def append_transcript(self):
        return {"role": self.pick(("user", "assistant")), "text": self.text()}

    def reject_procedure(self):
        return self.procedure() | {"expected_revision": self.maybe(0.3, 1, 2)}

    def approve_procedure(self):
        bindings = {"action_tool": self.maybe(0.6, self.canary()), "precondition": self.maybe(0.4, [self.canary()], 0)}
        return self.reject_procedure() | bindings

    def decide_draft_procedure(self):
        status = self.pick(("approved", "rejected"))
        fields = self.approve_procedure() if status == "approved" or self.chance(0.1) else self.reject_procedure()
        expected = {"expected_source": self.maybe(0.2, "chat"), "expected_source_present": self.maybe(0.2, True, False)}
        return fields | expected | {"status": status}

    def _to_supersede(self, scope):
        claims = [id for at, id in self.state.now.memories if at == scope and id.startswith("sys:")]
        return self.some(claims if self.chance(0.9) else words.CLAIM_IDS + words.IDS) if self.chance(0.35) else None

    def propose(self):
        scope = self.scope(0.3)
        return {
            "scope": scope,
            "id": self.maybe(0.7, *words.CLAIM_IDS) if self.chance(0.99) else words.IDS[0],
            "text": f" {self.text()}\n",
            "evidence_refs": self.evidence_refs(),
            "supersedes": self._to_supersede(scope),
            "admission": self.maybe(0.1, "admitted"),
        }

    def _review(self, *statuses):
        return self.claim(*statuses) | {"ground": f"{self.canary()} "}

    def admit(self):
        review = self._review("candidate", "rejected")
        supersedes = self._to_supersede(review["scope"])
        if supersedes and self.chance(0.9):
            supersedes = [id for id in supersedes if id != review["id"]]
        return review | {"supersedes": supersedes}

    def reject(self):
        return self._review("candidate", "admitted", "suspended")

    def challenge(self):
        return self._review("admitted", "suspended") | {"evidence_refs": self.maybe(0.65, self.evidence_refs())}

    def withdraw(self):
        target = self.target(lambda memory: "reviews" in memory and open_challenges(memory))
        claim = self.state.now.memories.get((target["scope"], target["id"]), {})
        challenges = [review for review in claim.get("reviews", ()) if review["role"] == "challenge"]
        fields = target | {"ground": self.canary(), "challenge": self.pick((1, 2, 3))}
        if challenges and self.chance(0.7):
            chosen = self.pick(challenges)
            fields |= {"challenge": chosen["challenge"], "as": chosen["author"]}
        return fields

    def refute(self):
        return {name: value for name, value in self.withdraw().items() if name != "as"}

    def retract(self):
        review = self._review("candidate")
        claim = self.state.now.memories.get((review["scope"], review["id"]))
        return review | {"as": claim["author"]} if claim and self.chance(0.5) else review

    def promote(self):
        return self._review("admitted") | {"stance": self.canary()}

    def record(self):
        return record_requests.record(self)

    def delete_record(self):
        return self.target(ids=words.IDS) if self.chance(0.8) else {"id": self.pick(words.IDS)}

    def forget(self):
        return {"scope": self.pick((*words.SCOPES, "cnryfq", ROOT)), "dry_run": self.maybe(0.2, True)}

    def forget_account(self):
        return {"scope": self.scope(0.95), "account": self.pick(words.ACCOUNTS), "dry_run": self.maybe(0.2, True)}

    def get_record(self):
        return self.target()

    history = get_record

    def inspect(self):
        return self.target(lambda memory: memory["about"]) if self.chance(0.7) else self.target()

    def exposure(self):
        return self.target(lambda memory: "reviews" in memory or memory["layer"] == "procedural")

    def explain(self):
        return self.target() | {"seen_from": self.maybe(0.4, *words.SCOPES)}

    def record_page(self):
        return {"layer": self.maybe(0.2, *words.LAYERS)}

    def inventory_page(self):
        return self.record_page() | {"subtree": self.maybe(0.5, True)}

    def procedures(self):
        return {"drafts": self.maybe(0.5, True, False)}

    def claims(self):
        return {"status": self.maybe(0.4, *words.STATUSES), "subtree": self.maybe(0.5, True)}

    def reviews(self):
        return self.claim()

    def timeline(self):
        order = self.maybe(0.6, "time", "sequence", "rank")
        bounds = words.TIMES if order in (None, "time") else (0, 2, 10)
        fields = {"dimension": self.pick(words.DIMENSIONS), "order": order, "reverse": self.maybe(0.3, True)}
        return record_requests.about(self) | fields | {name: self.maybe(0.2, *bounds) for name in ("after", "before")}

    def trace(self):
        place = record_requests.about(self)
        ends = [end for key in self.state.now.relations if key[:2] == tuple(place.values()) for end in key[2:4]]
        return place | {name: self.pick(ends or words.IDS) for name in ("from", "to")}

    def context(self):
        query = self.maybe(0.7, *words.WORDS)
        return {"query": query, "about": self.maybe(0.2, *words.ABOUTS), "receipt": self.maybe(0.2, True, False)}

    def recall(self):
        filters = {"layer": self.maybe(0.15, *words.LAYERS), "where": self.maybe(0.15, {"tag": "x"})}
        return self.context() | filters | {"query": self.pick(words.WORDS).title(), "limit": self.maybe(0.7, 1, 50, 50)}

    def log(self):
        return {"after": self.position(), "limit": 20}

    def diff(self):
        start, end = sorted((self.position(), self.position()))
        return {"from": start, "to": self.maybe(0.5, end)}
