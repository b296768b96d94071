"""The kinds of work that a fault interrupts, each with what must be true afterwards."""

from typing import Any
from unittest.mock import patch

from ledger import Forgotten, Ledger
from ledger.engine.erasure.purges import MOST_EVENTS_AT_ONCE
from ledger.engine.erasure.scrub import Scrubber
from scripts.fault_scenarios.harness import Site, fill, listed, refusal, require, revisions

BYSTANDERS = 150
ITEMS = 30


class Victim:
    """One kind of work, in numbered steps on a ledger of its own."""

    erases = False
    """Whether each step erases its `canary`. Then `act` returns whether the erasure was complete."""

    def __init__(self, site: Site) -> None:
        self.site, self.db, self.folder = site, site.new_database(), site.new_folder()
        self.next_step = 0
        self.erased: list[int] = []
        with Ledger.open(self.db) as ledger:
            fill(ledger, "bystander", BYSTANDERS)
            self.set_up(ledger)

    def set_up(self, ledger: Ledger) -> None:
        """Runs once, before any process is killed."""

    def prepare(self, ledger: Ledger, step: int) -> None:
        """Runs in the doomed process, before each call."""

    def act(self, ledger: Ledger, step: int) -> Any:
        raise NotImplementedError

    def check_files(self, answers: dict[int, Any]) -> None:
        """Looks at the files as the kill left them, before any open."""
        for step, complete in answers.items() if self.erases else ():
            require(not (complete and self.site.files_hold(self.db, canary(step))), "a complete erasure left its text")

    def check_answered(self, ledger: Ledger, step: int, answer: Any) -> None:
        raise NotImplementedError

    def check_unanswered(self, ledger: Ledger, step: int) -> bool:
        """The call was done wholly or not at all, and can be made again. Returns whether it was done."""
        self.check_answered(ledger, step, self.act(ledger, step))
        return False

    def check_closed(self) -> None:
        stored = self.site.file_bytes(self.db) if self.erased else b""
        left = [step for step in self.erased if canary(step).encode() in stored]
        require(not left, f"the text erased in steps {left} outlived the next open and close")


def canary(step: int) -> str:
    # Digits keep the search index from stemming it, so that its words are found too.
    return f"canary{step}x0"


def records(text: str) -> list[Any]:
    return [{"id": f"m{n}", "text": f"{text} {n}"} for n in range(ITEMS)]


def is_whole(ledger: Ledger, scope: str) -> bool:
    """Whether a scope holds all of `records`. It must hold all or none."""
    found = list(revisions(ledger, scope).values())
    require(found in ([], [1] * ITEMS), f"{scope} holds a part of a call, or holds it twice: {found}")
    return bool(found)


class Write(Victim):
    def act(self, ledger: Ledger, step: int) -> list[Any]:
        scope, entries = f"s{step}", [record | {"kind": "note"} for record in records("entry")]
        results = [
            ledger.remember(f"single{step}", text="no id, so a double would show", idempotency_key="k"),
            ledger.record(scope, about="topic", entries=entries, idempotency_key="record"),
            ledger.append_transcript(scope, role="user", text="hello", idempotency_key="message"),
        ]
        return [(result.position, result.replayed) for result in results]

    def check_answered(self, ledger: Ledger, step: int, answer: Any) -> None:
        require(self.act(ledger, step) == [(position, True) for position, _ in answer], "an answered write was lost")
        counts = len(revisions(ledger, f"single{step}")), len(ledger.transcript(f"s{step}").items)
        require(is_whole(ledger, f"s{step}") and counts == (1, 1), "a write is not there exactly once")

    def check_unanswered(self, ledger: Ledger, step: int) -> bool:
        done = is_whole(ledger, f"s{step}")
        super().check_unanswered(ledger, step)
        return done


class Publish(Victim):
    def prepare(self, ledger: Ledger, step: int) -> None:
        ledger.stage(f"s{step}", records=records("staged"))

    def act(self, ledger: Ledger, step: int) -> int:
        return ledger.publish(f"s{step}").published

    def check_answered(self, ledger: Ledger, step: int, answer: Any) -> None:
        require(is_whole(ledger, f"s{step}") and not ledger.batches(f"s{step}").items, "an answered publish was lost")

    def check_unanswered(self, ledger: Ledger, step: int) -> bool:
        done = is_whole(ledger, f"s{step}")
        require(self.act(ledger, step) == (0 if done else ITEMS), "staged memories were lost or doubled")
        self.check_answered(ledger, step, None)
        return done


class Forget(Victim):
    erases = True

    def prepare(self, ledger: Ledger, step: int) -> None:
        ledger.stage(f"s{step}", records=records(canary(step)), idempotency_key="k")
        ledger.publish(f"s{step}")
        ledger.recall(f"s{step}", query=canary(step))

    def act(self, ledger: Ledger, step: int) -> bool:
        return ledger.forget(f"s{step}").complete

    def check_answered(self, ledger: Ledger, step: int, answer: Any) -> None:
        self.erased.append(step)
        require(canary(step) not in str(listed(ledger.log, f"s{step}")), "erased text is in the log")
        refusal(Forgotten, "", lambda: self.prepare(ledger, step))
        require(not is_whole(ledger, f"s{step}"), "erased memories came back")

    def check_unanswered(self, ledger: Ledger, step: int) -> bool:
        done = not is_whole(ledger, f"s{step}")
        self.check_answered(ledger, step, done or self.act(ledger, step))
        return done


class LargeForget(Forget):
    """One that takes several transactions."""

    def prepare(self, ledger: Ledger, step: int) -> None:
        super().prepare(ledger, step)
        fill(ledger, f"s{step}/below", MOST_EVENTS_AT_ONCE, canary(step))


class Scrub(Forget):
    def prepare(self, ledger: Ledger, step: int) -> None:
        ledger.stage(f"s{step}", records=records(canary(step)))
        # The erasure would otherwise scrub before it answers, and leave nothing to interrupt.
        with patch.object(Scrubber, "settle", return_value=False):
            ledger.discard(f"s{step}")
        require(self.site.files_hold(self.db, canary(step)), "there is nothing to scrub")

    def act(self, ledger: Ledger, step: int) -> bool:
        return bool(ledger.scrub())

    def check_answered(self, ledger: Ledger, step: int, answer: Any) -> None:
        self.erased.append(step)

    def check_unanswered(self, ledger: Ledger, step: int) -> bool:
        self.erased.append(step)
        return not ledger.engine.scrubber.pending()
