"""Whether each revision, staged copy, mark and review of a memory was its actor's to make."""

from sys import intern

from ledger.domain.events import Event
from ledger.domain.roles import OWNER, Role
from ledger.maintenance.verify.fault import Fault
from ledger.maintenance.verify.policies import Policies
from ledger.maintenance.verify.roles import Roles
from ledger.maintenance.verify.streams import PROPOSED, STAGED, WRITTEN, Streams


class Revisions:
    def __init__(self, streams: Streams, roles: Roles, policies: Policies, format_1_through: int) -> None:
        self._streams, self._roles, self._policies = streams, roles, policies
        self._format_1_through = format_1_through

    def stage(self, event: Event) -> None:
        self._check_sources(event)
        if "correction" in event["facts"]:
            self._roles.require(event, "steward")
            self._streams.corrections.add(event["stream"])

    def write(self, event: Event) -> None:
        streams, stream, facts = self._streams, event["stream"], event["facts"]
        streams.revisions[stream] += 1
        if facts["revision"] != streams.revisions[stream]:
            raise Fault(f"it makes revision {facts['revision']}, but the next was {streams.revisions[stream]}")
        was_correction, is_correction = stream in streams.corrections, "correction" in facts
        is_procedure = facts["layer"] == "procedural"
        has_new_rules = event["position"] > self._format_1_through
        reserved = was_correction or (has_new_rules and stream in streams.procedures and not is_procedure)
        if reserved:
            self._roles.require(event, "steward")
        if "staged" in facts:
            self._check_copy(event, is_correction)
            if has_new_rules:
                self._check_stager(event, steward=reserved or is_correction)
        elif "copies" not in facts:
            self._check_own(event, is_correction and not was_correction)
        self._check_sources(event)
        for members, belongs in ((streams.corrections, is_correction), (streams.procedures, is_procedure)):
            (members.add if belongs else members.discard)(stream)
        streams.authors[stream] = intern(facts.get("author") or event["actor"])

    def _check_copy(self, event: Event, is_correction: bool) -> None:
        streams, copy = self._streams, event["facts"]["staged"]
        found = (streams.types[copy], streams.scopes[copy], streams.authors[copy], copy in streams.corrections)
        if found != (STAGED, event["scope"], event["facts"].get("author"), is_correction):
            raise Fault("it does not match the staged copy that it publishes")

    def _check_stager(self, event: Event, *, steward: bool) -> None:
        role: Role = "steward" if steward or self._policies.is_guarded(event["scope"]) else "writer"
        if not self._roles.granted(author := event["facts"]["author"], role, event["scope"]):
            raise Fault(f"it publishes a copy by account {author}, which no longer had the role {role}")

    def _check_own(self, event: Event, becomes_correction: bool) -> None:
        """The ledger keeps a memory's author when it only extends the memory's life."""
        facts, author = event["facts"], self._streams.authors[event["stream"]]
        is_refresh = event["actor"] == OWNER and "kept" in facts and facts.get("author") == author
        if becomes_correction or ("author" in facts and not is_refresh):
            raise Fault("it does not match the staged copy that it publishes")
        if facts.get("state", {}).keys() - {"stale"} and not is_refresh:
            raise Fault("a new revision cannot bring its own review or mark")

    def _check_sources(self, event: Event) -> None:
        streams, scope = self._streams, event["scope"]
        for source, _, _ in event["facts"].get("sources", ()):
            is_memory = source != event["stream"] and source > 0 and streams.types[source] in (WRITTEN, PROPOSED)
            if not (is_memory and (scope.startswith(where := streams.scopes[source]) or where.startswith(scope))):
                raise Fault(f"its source {source} is no other memory above, in or below its scope")

    def retire(self, event: Event) -> None:
        if event["stream"] in self._streams.corrections:
            self._roles.require(event, "steward")

    def supersede(self, event: Event) -> None:
        streams, by = self._streams, event["facts"]["by"]
        if event["stream"] in streams.corrections or event["stream"] in streams.procedures:
            self._roles.require(event, "steward")
        if by == event["stream"] or (streams.types[by], streams.scopes[by]) != (WRITTEN, event["scope"]):
            raise Fault("what supersedes it is no other memory of its scope")

    def review(self, event: Event) -> None:
        streams, stream = self._streams, event["stream"]
        if stream not in streams.procedures or streams.revisions[stream] != event["facts"]["revision"]:
            raise Fault("it reviews something other than a procedure's current revision")
