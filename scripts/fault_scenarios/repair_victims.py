"""Reverts, cascades and sweeps that a fault interrupts."""

from collections import Counter
from typing import Any

from ledger import Ledger
from scripts.fault_scenarios.harness import listed, require, write
from scripts.fault_scenarios.victims import ITEMS, Victim, canary, records


def _write_chain(ledger: Ledger, scope: str, text: str, source: str) -> None:
    """Each memory is derived from the one before, and the first from `source`."""
    sources = [source, *(f"d{n}" for n in range(ITEMS - 1))]
    write(ledger, scope, [{"id": f"d{n}", "text": text, "derived_from": [{"id": id}]} for n, id in enumerate(sources)])


class Transition(Victim):
    """A call that takes a scope from one state to another."""

    before: dict[tuple[str, str], int]
    after: dict[tuple[str, str], int]
    """How many memories have each status and first word."""

    def _state(self, ledger: Ledger, step: int) -> Counter[tuple[str, str]]:
        return Counter((each.status, each.text.split()[0]) for each in listed(ledger.inventory_page, f"s{step}"))

    def _may_show(self, state: Counter[tuple[str, str]]) -> bool:
        return state in (self.before, self.after)

    def check_answered(self, ledger: Ledger, step: int, answer: Any) -> None:
        require((state := self._state(ledger, step)) == self.after, f"an answered call left {state}")
        if self.erases:
            self.erased.append(step)
            require(canary(step) not in str(listed(ledger.log, f"s{step}")), "erased text is in the log")

    def check_unanswered(self, ledger: Ledger, step: int) -> bool:
        require(self._may_show(state := self._state(ledger, step)), f"half of a call shows: {state}")
        self.check_answered(ledger, step, state == self.after or self.act(ledger, step))
        return state == self.after


class Revert(Transition):
    before = {("published", "poison"): ITEMS, ("published", "summary"): ITEMS}
    after = {("published", "good"): ITEMS, ("stale", "summary"): ITEMS}

    def prepare(self, ledger: Ledger, step: int) -> None:
        write(ledger, f"s{step}", records("good"))
        write(ledger, f"s{step}", records("poison"), run="bad")
        _write_chain(ledger, f"s{step}", "summary", "m0")

    def act(self, ledger: Ledger, step: int) -> int:
        return int(ledger.revert(f"s{step}", runs=["bad"], ground="poisoned").position)


class Cascade(Transition):
    """Deleting a source erases all that was derived from it."""

    before = {("published", "kept"): 1, ("published", "source"): 1, ("published", "derived"): ITEMS}
    after = {("published", "kept"): 1}
    erases = True

    def prepare(self, ledger: Ledger, step: int) -> None:
        write(ledger, f"s{step}", [{"text": "kept"}, {"id": "source", "text": f"source {canary(step)}"}])
        _write_chain(ledger, f"s{step}", f"derived {canary(step)}", "source")

    def act(self, ledger: Ledger, step: int) -> bool:
        return bool(ledger.delete_record(f"s{step}", id="source", derived="erase").complete)


class Sweep(Transition):
    """A sweep of this size takes several commits, so a fault may leave a part for the next sweep."""

    DUE = 250
    before = {("published", "kept"): 1, ("published", "due"): DUE}
    after = {("published", "kept"): 1}
    erases = True

    def _may_show(self, state: Counter[tuple[str, str]]) -> bool:
        return Counter(self.after) <= state <= Counter(self.before)

    def prepare(self, ledger: Ledger, step: int) -> None:
        ledger.remember(f"s{step}", text="kept")
        write(ledger, f"s{step}", [{"text": f"due {canary(step)}"}] * self.DUE, layer="working")
        ledger.set_policy(f"s{step}", keep_days={"working": 0})

    def act(self, ledger: Ledger, step: int) -> bool:
        return bool(ledger.sweep(f"s{step}").complete)
