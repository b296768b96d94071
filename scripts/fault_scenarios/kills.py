"""`kill -9`, or a loss of power, at a random moment of each kind of work."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import count
from typing import Any

from ledger import Ledger
from scripts.fault_scenarios.children import Child
from scripts.fault_scenarios.disks import volatile_disk
from scripts.fault_scenarios.harness import Figures, Site, require_sound
from scripts.fault_scenarios.migration_victim import Migration
from scripts.fault_scenarios.repair_victims import Cascade, Revert, Sweep
from scripts.fault_scenarios.upkeep_victims import Backup, Export, ForgetAfterBackup, Import, Rebuild, Restore
from scripts.fault_scenarios.victims import Forget, LargeForget, Publish, Scrub, Victim, Write
from scripts.scratch_postgres import scratch_cluster

WORKS: dict[str, type[Victim]] = {
    "write": Write,
    "publish": Publish,
    "forget": Forget,
    "large-forget": LargeForget,
    "scrub": Scrub,
    "revert": Revert,
    "cascade": Cascade,
    "sweep": Sweep,
    "import": Import,
    "migration": Migration,
    "rebuild": Rebuild,
    "backup": Backup,
    "forget-after-backup": ForgetAfterBackup,
    "restore": Restore,
    "export": Export,
}
_KILLS_PER_LEDGER = 6


def victims(site: Site) -> list[type[Victim]]:
    return [WORKS[name] for name in site.works or WORKS]


def kill_at_random_moments(site: Site) -> Figures:
    return _kill_each_kind(site, site.size(12, 1), before=lambda: None, after=lambda: None)


def cut_the_power(site: Site) -> Figures:
    """As the kills, but a server dies too, and all that was not flushed is dropped."""
    with ExitStack() as stack:
        disk = stack.enter_context(volatile_disk(1024))
        cluster = site.cluster and stack.enter_context(scratch_cluster(durable=True, parent=disk.folder))

        def lose_power() -> None:
            if cluster:
                cluster.stop("immediate")
            disk.lose_power()
            if cluster:
                # Without a reboot, the process that this file names can seem to be alive.
                (cluster.data / "postmaster.pid").unlink(missing_ok=True)
                cluster.start()

        on_disk = replace(site, folder=disk.folder, cluster=cluster, server_crashes=True)
        return _kill_each_kind(on_disk, site.size(6, 1), before=disk.flush, after=lose_power)


def _kill_each_kind(site: Site, times: int, *, before: Callable[[], None], after: Callable[[], None]) -> Figures:
    """`before` runs once a ledger is set up, and `after` straight after each kill."""
    outcomes = Counter[str]()
    for kind in victims(site):
        for done in range(times):
            if done % _KILLS_PER_LEDGER == 0:
                victim = kind(site)
                before()
            # A kill between two calls is checked like any other, but does not count.
            while not _kill(site, victim, after, outcomes):
                outcomes["kills between calls"] += 1
    return {"kills inside a call": times * len(victims(site)), **outcomes}


def _work(victim: Victim, tell: Callable[[Any], None]) -> None:
    ledger = Ledger.open(victim.db)
    took = 0.0
    for step in count(victim.next_step):
        victim.prepare(ledger, step)
        tell(("began", step, (began := time.monotonic(), took)))
        tell(("answered", step, victim.act(ledger, step)))
        took = time.monotonic() - began


def _kill(site: Site, victim: Victim, after: Callable[[], None], outcomes: Counter[str]) -> bool:
    """Lets one call finish, to learn how long it takes, and kills within the next. False if that had ended too."""
    with Child(partial(_work, victim)) as child:
        told = [child.hear() for _ in range(3)]
        began, took_before = told[2][2]
        moment = began + site.chance.uniform(0, took_before)
        time.sleep(max(moment - time.monotonic(), 0))
        told += child.kill()
    after()
    answers = {step: answer for kind, step, answer in told if kind == "answered"}
    last, step, _ = told[-1]
    victim.next_step = step + 2
    victim.check_files(answers)
    with Ledger.open(victim.db) as ledger:
        for each, answer in answers.items():
            victim.check_answered(ledger, each, answer)
        if last == "began":
            outcomes["unanswered but done"] += victim.check_unanswered(ledger, step)
        require_sound(ledger)
    victim.check_closed()
    outcomes["answered calls"] += len(answers)
    return bool(last == "began")
