"""The random fields of each operation, as one method that has the operation's name."""

from tests.simulation import record_requests
from tests.simulation import vocabulary as words
from tests.simulation.dice import Dice
from tests.simulation.model.call import ROLES
from tests.simulation.model.claims import challenges_of
from tests.simulation.model.policy import RECEIPTS
from tests.simulation.model.state import ROOT, ancestry, within
from tests.simulation.model.world import open_challenges


class MemoryFields(Dice):
    def remember(self):
        scope = self.scope()
        fields = self.memory(scope) | {"scope": scope, "expected_revision": self.maybe(0.08, 0, 0, 1, 2)}
        if self.chance(0.2):
            others = [each for each in self.state.now.memories.values() if each.scope == scope]
            others = [each.id for each in others if (each.is_visible and each.id != fields["id"]) or self.chance(0.1)]
            fields["supersedes"] = self.some(others, least=1) or self.maybe(0.1, [], [self.pick(self.ids)])
            if fields["supersedes"] and self.chance(0.4):
                fields["derived_from"] = [{"id": fields["supersedes"][0]}]
        return fields

    def amend(self):
        target = self.target(lambda memory: not memory.is_claim)
        offered = {name: value for name, value in self.memory(**target).items() if value is not None and name != "id"}
        given = {name: offered[name] for name in self.some(offered, least=int(self.chance(0.98)))}
        return given | target | {"expected_revision": self.maybe(0.08, 1, 2)}

    def stage(self):
        scope = self.scope()
        records = [self.memory(scope) for _ in range(self.pick((1, 1, 2, 3)))]
        return {"scope": scope, "records": records, "batch": self.pick(words.BATCHES)}

    def correction(self):
        fields = {name: self.canary() for name in self.some(("city", "diet", "name"), least=1)}
        given = {"id": self.pick(self.ids), "text": self.text(), "fields": fields}
        return given | {"salience": self.maybe(0.2, 0.1), "batch": self.pick(words.BATCHES)}

    def publish(self):
        return {"all": True} if self.chance(0.2) else {"batch": self.pick(words.BATCHES)}

    discard = publish

    def append_transcript(self):
        return {"role": self.pick(("user", "assistant")), "text": self.text()}

    def reject_procedure(self):
        return self.procedure() | {"expected_revision": self.maybe(0.15, 1, 2)}

    def approve_procedure(self):
        bindings = {"action_tool": self.maybe(0.6, self.canary()), "precondition": self.maybe(0.4, [self.canary()], 0)}
        return self.reject_procedure() | bindings

    def decide_draft_procedure(self):
        status = self.pick(("approved", "rejected"))
        fields = self.approve_procedure() if status == "approved" or self.chance(0.1) else self.reject_procedure()
        expected = {"expected_source": self.maybe(0.2, "chat"), "expected_source_present": self.maybe(0.2, True, False)}
        return fields | expected | {"status": status}

    def record(self):
        return record_requests.record(self)


class ClaimFields(Dice):
    def _to_supersede(self, scope):
        claims = [id for at, id in self.state.now.memories if at == scope and id.startswith("sys:")]
        return self.some(claims if self.chance(0.9) else words.CLAIM_IDS + self.ids) if self.chance(0.35) else None

    def _memory_evidence(self, scope):
        keys = [key for key, each in self.state.now.memories.items() if within(key[0], scope) and not each.is_claim]
        refs = [id if at == scope else f"{at}#{id}" for at, id in self.some(keys, least=1) if id in self.ids]
        return [{"kind": "memory", "ref": ref, "digest": "d"} for ref in refs]

    def propose(self):
        scope = self.scope(0.3)
        return {
            "scope": scope,
            "id": self.maybe(0.7, *words.CLAIM_IDS) if self.chance(0.99) else self.ids[0],
            "text": f" {self.text()}\n",
            "evidence_refs": self.evidence_refs() + (self._memory_evidence(scope) if self.chance(0.3) else []),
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
        target = self.target(lambda memory: memory.is_claim and open_challenges(memory.reviews))
        claim = self.state.now.memories.get((target["scope"], target["id"]))
        fields = target | {"ground": self.canary(), "challenge": self.pick((1, 2, 3))}
        if claim and claim.is_claim and challenges_of(claim) and self.chance(0.7):
            chosen = self.pick(challenges_of(claim))
            fields |= {"challenge": chosen.fields["challenge"], "as": chosen.write.actor.name}
        return fields

    def refute(self):
        return {name: value for name, value in self.withdraw().items() if name != "as"}

    def retract(self):
        review = self._review("candidate")
        claim = self.state.now.memories.get((review["scope"], review["id"]))
        return review | {"as": claim.shown.author.name} if claim and self.chance(0.5) else review

    def promote(self):
        return self._review("admitted") | {"stance": self.canary()}


class RepairFields(Dice):
    def retire(self):
        target = self.target(lambda memory: not memory.is_claim)
        return target | {"ground": self.maybe(0.5, self.canary()), "expected_revision": self.maybe(0.08, 1, 2)}

    def reinstate(self):
        target = self.target(lambda memory: not (memory.is_claim or (memory.is_visible and self.chance(0.7))))
        return target | {"ground": self.canary(), "revision": self.maybe(0.4, 1, 1, 2, 3, 5)}

    def revert(self):
        fields = {"ground": self.canary(), "dry_run": self.maybe(0.15, True)}
        if self.state.reverts and self.chance(0.3):
            write = self.pick(self.state.reverts[-4:]).write
            return fields | {"scope": write.scope, "undo": write.end if self.chance(0.95) else self.position() or 1}
        selection = {
            "actor": self.maybe(0.4, "owner", *words.ACCOUNTS),
            "runs": self.maybe(0.6, self.some(words.RUNS, least=1)),
            "after": self.moment() if self.chance(0.5) else None,
            "through": self.moment() if self.chance(0.2) else None,
        }
        return fields | selection | {"scope": self.scope(0.2)}

    def delete_record(self):
        target = self.target() if self.chance(0.8) else {"id": self.pick(self.ids)}
        return target | {"derived": self.maybe(0.75, "erase", "withhold", "keep")}

    def forget(self):
        return {"scope": self.pick((*self.scopes, *self.scopes[1:], "cnryfq", ROOT)), "dry_run": self.maybe(0.2, True)}

    def forget_account(self):
        return {"scope": self.scope(0.95), "account": self.pick(words.ACCOUNTS), "dry_run": self.maybe(0.2, True)}

    def redact(self):
        """Never an event of a revert or an erasure, since the model does not know the order of their copies."""
        earlier = [each.write for memory in self.state.now.memories.values() for each in memory.revisions[:-1]]
        writes = earlier if earlier and self.chance(0.5) else self.state.writes[-40:]
        writes = [each for each in writes if each.op not in ("revert", "delete_record", "forget", "sweep")]
        if not writes:
            return {"ground": self.canary()}
        write = self.pick(writes)
        position = write.end if self.chance(0.6) else self.random.randint(write.start + 1, write.end)
        return {
            "scope": write.scope if self.chance(0.95) else self.scope(),
            "position": position,
            "ground": self.canary(),
        }

    def set_policy(self):
        if self.state.policies and self.chance(0.4):
            return {"scope": self.pick(self.state.policies[-3:]).write.scope}
        keys = self.some(("semantic", "working", "episodic", "transcript", "retired", "expired"), least=1)
        return {
            "guarded": self.maybe(0.2, True, True, False),
            "four_eyes": self.maybe(0.2, True, True, False),
            "receipts": self.maybe(0.4, *RECEIPTS),
            "hold": self.maybe(0.2, True, True, False),
            "keep_days": self.maybe(0.6, {key: self.pick((1, 1, 2, 60)) for key in keys}),
        }

    def sweep(self):
        return {"scope": self.scope(0.3), "dry_run": self.maybe(0.2, True)}

    def grant(self):
        return {
            "scope": self.pick(ancestry(self.scope())[:2]),
            "account": self.maybe(0.99, *words.ACCOUNTS) or "owner",
            "role": self.pick((*ROLES, "Writer", "writer", "steward")),
            "read_only": self.maybe(0.12, True),
        }

    def revoke(self):
        scope, account = self.pick([*self.state.grants, (self.scope(), self.pick(words.ACCOUNTS))])
        return {"scope": scope, "account": account}


class ReadFields(Dice):
    def get_record(self):
        return self.target()

    history = get_record

    def inspect(self):
        return self.target(lambda memory: memory["about"]) if self.chance(0.7) else self.target()

    def lineage(self):
        return self.target() | {"direction": self.maybe(0.6, "sources", "sources", "descendants")}

    def exposure(self):
        return self.target() | {"descendants": self.maybe(0.4, True)}

    def explain(self):
        return self.target() | {"seen_from": self.maybe(0.4, *words.SCOPES)}

    def record_page(self):
        return {"layer": self.maybe(0.2, *words.LAYERS)}

    def inventory_page(self):
        status = self.maybe(0.4, "published", "draft", "reverted", "retired", "superseded", "expired", "stale")
        return self.record_page() | {"subtree": self.maybe(0.5, True), "status": status}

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
        keys = [key for key in self.state.now.table("relations") if key[:2] == tuple(place.values())]
        return place | {
            name: self.pick([end for key in keys for end in key[2:4]] or self.ids) for name in ("from", "to")
        }

    def context(self):
        query = self.maybe(0.7, *words.WORDS)
        return {"query": query, "about": self.maybe(0.1, *words.ABOUTS), "receipt": self.maybe(0.3, True, False)}

    def recall(self):
        filters = {"layer": self.maybe(0.15, *words.LAYERS), "where": self.maybe(0.15, {"tag": "x"})}
        filters["subtree"] = self.maybe(0.2, True)
        return self.context() | filters | {"query": self.pick(words.WORDS).title(), "limit": self.maybe(0.7, 1, 50, 50)}

    def log(self):
        return {"after": self.position(), "limit": 20}

    def diff(self):
        start, end = sorted((self.position(), self.position()))
        return {"from": start, "to": self.maybe(0.5, end)}
