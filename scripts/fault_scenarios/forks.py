"""A handle that a child process inherits, while the parent's other threads are in the middle of calls."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from ledger import Ledger, Unavailable
from scripts.fault_scenarios.children import in_child
from scripts.fault_scenarios.harness import Figures, Site, fill, refusal, require, require_sound, revisions


def fork_among_busy_threads(site: Site) -> Figures:
    db, forks, stop = site.new_db(), site.size(200, 6), threading.Event()

    def keep_calling(call: partial[object]) -> int:
        calls = 0
        while not stop.wait(0.001):
            call()
            calls += 1
        return calls

    def in_the_child(number: int) -> None:
        ledger.remember("children", id=f"inherited{number}", text="x")
        ledger.recall("children", query="x")
        with Ledger.open(db) as own:
            own.remember("children", id=f"own{number}", text="x")
        ledger.close()

    with Ledger.open(db) as ledger, ThreadPoolExecutor() as pool:
        calls = [
            partial(ledger.remember, "parent", text="x"),
            partial(ledger.record_page, "parent"),
            partial(ledger.forget, "nobody"),
        ]
        for call in calls:
            call()
        ledger.recall("parent", query="x")
        threads = [pool.submit(keep_calling, call) for call in calls]
        try:
            for number in range(forks):
                in_child(partial(in_the_child, number))
        finally:
            stop.set()
        written, *_ = (thread.result() for thread in threads)
        require(len(revisions(ledger, "parent")) == written + 1, "the parent's writes are not there exactly once")
        require(list(revisions(ledger, "children").values()) == [1] * 2 * forks, "a child's write is not there once")
        require_sound(ledger)
    return {"forks": forks, "writes by the parent meanwhile": written}


def fork_inside_a_call(site: Site) -> Figures:
    """The call cannot end before the fork. SQLite's record of its locks is then false in the child, for any handle."""
    db = site.new_db()

    def in_the_child() -> None:
        for write in (lambda: ledger.remember("child", text="x"), lambda: Ledger.open(db).remember("child", text="x")):
            write() if site.cluster else refusal(Unavailable, "spawn", write)
        ledger.close()

    with Ledger.open(db) as ledger:
        fill(ledger, "shop", 10)
        verified = ledger.verify(progress=lambda *_: in_child(in_the_child))
        require(verified.ok, "the fork broke the call that it interrupted")
        require_sound(ledger)
    return {"the child": "carries on" if site.cluster else "is refused"}
