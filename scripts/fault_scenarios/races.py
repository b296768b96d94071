"""Eight processes at once, on work that only one of them may win."""

import time
from collections import Counter
from contextlib import suppress
from functools import partial
from typing import Any

from ledger import Conflict, Forbidden, Forgotten, Ledger
from scripts.fault_scenarios.children import FORK, together
from scripts.fault_scenarios.harness import EVIDENCE, Figures, Site, listed, require, require_sound

PROCESSES = 8


def create_at_once(site: Site) -> Figures:
    def create(db: str, number: int) -> None:
        with Ledger.open(db) as ledger:
            ledger.remember("shared", id=f"m{number}", text="first")

    rounds = site.size(40, 2)
    for _ in range(rounds):
        db = site.new_db()
        together([partial(create, db, number) for number in range(PROCESSES)])
        with Ledger.open(db, create=False) as ledger:
            # A second secret would give the scope a second pseudonym, and hide that process's memory.
            require(len(list(ledger.records("shared"))) == PROCESSES, "a creator's write is missing")
            require_sound(ledger)
    return {"ledgers": rounds, "processes each": PROCESSES}


def race_on_keys(site: Site) -> Figures:
    """Half of the processes send one text under each key, and half another."""
    db, keys, together_again = site.new_db(), site.size(500, 20), FORK.Barrier(PROCESSES)

    def write(text: str) -> list[Any]:
        answers = []
        with Ledger.open(db) as ledger:
            for key in range(keys):
                together_again.wait()
                with suppress(Conflict):
                    result = ledger.remember("shared", text=text, idempotency_key=f"k{key}")
                    answers.append((key, result.id, result.position, text, result.replayed))
        return answers

    answers = [each for part in together([partial(write, f"text {n % 2}") for n in range(PROCESSES)]) for each in part]
    firsts = {answer[:4] for answer in answers if not answer[4]}
    require(sorted(answer[0] for answer in answers if not answer[4]) == list(range(keys)), "a key won twice or never")
    require(Counter(answer[:4] for answer in answers) == dict.fromkeys(firsts, PROCESSES // 2), "a replay differs")
    with Ledger.open(db) as ledger:
        stored = {(memory.id, memory.text) for memory in ledger.records("shared")}
        require(stored == {(id, text) for _, id, _, text in firsts}, "what is stored is not what was answered")
        require_sound(ledger)
    return {"keys": keys, "calls": keys * PROCESSES, "stored": len(stored)}


def revoke_against_verdicts(site: Site) -> Figures:
    db, rounds, start = site.new_db(), site.size(200, 12), FORK.Barrier(PROCESSES)

    def revoke() -> list[int]:
        revokes = []
        with Ledger.open(db) as ledger:
            for round in range(rounds):
                ledger.grant(f"s{round}", account="judge", role="steward")
                ledger.propose(f"s{round}", id="sys:rule", text="a rule", evidence_refs=EVIDENCE)
                start.wait()
                time.sleep(site.chance.uniform(0, 0.01))
                revokes.append(ledger.revoke(f"s{round}", account="judge").position)
        return revokes

    def judge(verdict: str) -> list[tuple[int, int]]:
        verdicts = []
        with Ledger.open(db) as ledger:
            give = getattr(ledger.as_account("judge"), verdict)
            for round in range(rounds):
                start.wait()
                with suppress(Forbidden):
                    for _ in range(3):
                        verdicts.append((round, give(f"s{round}", id="sys:rule", ground="seen").position))
        return verdicts

    revokes, *parts = together([revoke, *(partial(judge, ("admit", "reject")[n % 2]) for n in range(PROCESSES - 1))])
    verdicts = [verdict for part in parts for verdict in part]
    require(all(position < revokes[round] for round, position in verdicts), "a verdict came after its role's revoke")
    with Ledger.open(db) as ledger:
        logged = [event.position for event in listed(ledger.log, "/", actor="judge")]
        require(logged == sorted(position for _, position in verdicts), "the logged verdicts are not those answered")
        require_sound(ledger)
    return {"revokes": rounds, "verdicts in time": len(verdicts), "refused": rounds * 21 - len(verdicts)}


def forget_against_turns(site: Site) -> Figures:
    """Every turn begins before the forget, so whichever commits first, none of its memories may be left."""
    db, rounds, start = site.new_database(), site.size(100, 6), FORK.Barrier(PROCESSES)

    def forget() -> int:
        erased = 0
        with Ledger.open(db) as ledger:
            for round in range(rounds):
                start.wait()
                # Some turns get in first, however fast the machine is.
                while len(ledger.inventory_page(f"user{round}", subtree=True).items) < round % 4:
                    time.sleep(0.002)
                erased += ledger.forget(f"user{round}").memories
        return erased

    def take_turns(number: int) -> int:
        published = 0
        with Ledger.open(db) as ledger:
            for round in range(rounds):
                with suppress(Forgotten):
                    with ledger.turn(f"user{round}/chat{number}") as turn:
                        start.wait()
                        turn.remember(text="canary one")
                        turn.remember(text="canary two")
                    published += 1
                ledger.remember("kept", id=f"{number}-{round}", text="written during a scrub")
        return published

    erased, *published = together([forget, *(partial(take_turns, number) for number in range(PROCESSES - 1))])
    turns = rounds * (PROCESSES - 1)
    require(erased == 2 * sum(published), "the forgets did not count what the turns published")
    with Ledger.open(db) as ledger:
        require("canary" not in str(listed(ledger.log, "/")), "a turn outlived the forget that overtook it")
        require(len(list(ledger.records("kept"))) == turns, "a write beside an erasure was lost")
        require_sound(ledger)
    require(not site.files_hold(db, "canary"), "erased text is in the files")
    return {"forgets": rounds, "turns published, then erased": sum(published), "fenced": turns - sum(published)}
