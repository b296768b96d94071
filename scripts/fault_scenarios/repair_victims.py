"""Reverts, cascades and sweeps that a fault interrupts."""

from typing import Any

from ledger import Ledger, LedgerError
from scripts.fault_scenarios.harness import listed, require
from scripts.fault_scenarios.victims import ITEMS, Victim, canary, records


def _write(ledger: Ledger, scope: str, memories: list[Any], **fields: Any) -> None:
    if isinstance(
        last := ledger.apply([{"op": "remember", "scope": scope, **m, **fields} for m in memories])[-1], LedgerError
    ):
        raise last


def _write_chain(ledger: Ledger, scope: str, text: str, source: str) -> None:
    """Each memory is derived from the one before, and the first from `source`."""
    sources = [source, *(f"d{n}" for n in range(ITEMS - 1))]
    _write(ledger, scope, [{"id": f"d{n}", "text": text, "derived_from": [{"id": id}]} for n, id in enumerate(sources)])


class AllOrNothing(Victim):
    """A call that takes a scope from one state to another, with none between."""

    before: set[tuple[str, str]]
    after: set[tuple[str, str]]
    """The statuses in the scope, each with the first word of the text."""
    erases = False

    def _state(self, ledger: Ledger, step: int) -> set[tuple[str, str]]:
        return {(each.status, each.text.split()[0]) for each in listed(ledger.inventory_page, f"s{step}")}

    def check_answered(self, ledger: Ledger, step: int, answer: Any) -> None:
        require((state := self._state(ledger, step)) == self.after, f"an answered call left {state}")
        if self.erases:
            self.erased.append(step)
            require(canary(step) not in str(listed(ledger.log, f"s{step}")), "erased text is in the log")

    def check_unanswered(self, ledger: Ledger, step: int) -> bool:
        require((state := self._state(ledger, step)) in (self.before, self.after), f"half of a call shows: {state}")
        self.check_answered(ledger, step, state == self.after or self.act(ledger, step))
        return state == self.after


class Revert(AllOrNothing):
    before = {("published", "poison"), ("published", "summary")}
    after = {("published", "good"), ("stale", "summary")}

    def prepare(self, ledger: Ledger, step: int) -> None:
        _write(ledger, f"s{step}", records("good"))
        _write(ledger, f"s{step}", records("poison"), run="bad")
        _write_chain(ledger, f"s{step}", "summary", "m0")

    def act(self, ledger: Ledger, step: int) -> int:
        return int(ledger.revert(f"s{step}", runs=["bad"], ground="poisoned").position)


class Cascade(AllOrNothing):
    """Deleting a source erases all that was derived from it."""

    before = {("published", "kept"), ("published", "source"), ("published", "derived")}
    after = {("published", "kept")}
    erases = True

    def prepare(self, ledger: Ledger, step: int) -> None:
        _write(ledger, f"s{step}", [{"text": "kept"}, {"id": "source", "text": f"source {canary(step)}"}])
        _write_chain(ledger, f"s{step}", f"derived {canary(step)}", "source")

    def act(self, ledger: Ledger, step: int) -> bool:
        return bool(ledger.delete_record(f"s{step}", id="source", derived="erase").deleted)


class Sweep(AllOrNothing):
    before = {("published", "kept"), ("published", "due")}
    after = {("published", "kept")}
    erases = True

    def prepare(self, ledger: Ledger, step: int) -> None:
        ledger.remember(f"s{step}", text="kept")
        _write(ledger, f"s{step}", records(f"due {canary(step)}"), layer="working")
        ledger.set_policy(f"s{step}", keep_days={"working": 0})

    def act(self, ledger: Ledger, step: int) -> int:
        return int(ledger.sweep(f"s{step}").memories)
