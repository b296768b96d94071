"""`kill -9` at a random moment of each kind of work."""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

from ledger import Ledger
from scripts.fault_scenarios.children import Child
from scripts.fault_scenarios.harness import Figures, Site, require_sound
from scripts.fault_scenarios.victims import VICTIMS, Victim

_KILLS_PER_LEDGER = 6


def kill_at_random_moments(site: Site) -> Figures:
    kinds = [kind for kind in VICTIMS if not (site.cluster and kind.only_sqlite)]
    wanted = site.size(200 if site.cluster else 300, len(kinds))
    kills, outcomes = Counter[str](), Counter[str]()
    for index, kind in enumerate(kinds):
        for done in range(len(range(index, wanted, len(kinds)))):
            if done % _KILLS_PER_LEDGER == 0:
                victim = kind(site)
            # A kill between two calls is checked like any other, but does not count.
            while not _kill(site, victim, outcomes):
                outcomes["kills between calls"] += 1
            kills[kind.__name__.lower()] += 1
    return {"kills inside a call": wanted, **kills, **outcomes}


def _work(victim: Victim, tell: Callable[[Any], None]) -> None:
    ledger = Ledger.open(victim.db)
    for step in count(victim.next_step):
        victim.prepare(ledger, step)
        tell(("began", step, time.monotonic()))
        tell(("answered", step, victim.act(ledger, step)))


def _kill(site: Site, victim: Victim, outcomes: Counter[str]) -> bool:
    """Lets one call finish, to learn how long it takes, and kills within the next. False if that had ended too."""
    with Child(partial(_work, victim)) as child:
        told = [child.hear() for _ in range(3)]
        moment = told[2][2] + site.chance.uniform(0, told[2][2] - told[0][2])
        time.sleep(max(moment - time.monotonic(), 0))
        told += child.kill()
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
