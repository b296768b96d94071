"""Checks on what leaves a ledger: a backup that is restored later, and a dump."""

import re
from pathlib import Path

from ledger import Ledger, restore
from tests.simulation import vocabulary as words
from tests.simulation.invariants import stored_text, unerased_canaries
from tests.simulation.model.state import ROOT, within


def _canaries_of(records):
    return words.canaries_in(repr([each.fields["text"] for each in records]))


def check_a_restore_repeats_what_came_since(simulation, backup):
    """An old backup brings back no erased text, no void text and no revoked role."""
    state, db = simulation.state, Path(backup).parent / "restored" / "ledger.db"
    db.parent.mkdir()
    restore(str(db), backup, erasures=simulation.db)
    with Ledger.open(db, clock=lambda: state.now.time, auto_sweep=False) as copy:
        verified, memories = copy.verify(), copy.inventory_page(ROOT, subtree=True, limit=1000).items
        accounts = {grant.account for grant in copy.grants(ROOT).items}
    if not verified.ok:
        simulation.fail(f"verify of the restored ledger gave {verified!r}")
    revisions = [each for memory in state.memories for each in memory.revisions]
    erased = _canaries_of(revisions + state.items["messages"]) - unerased_canaries(state)
    if back := erased & words.canaries_in(stored_text(str(db))):
        simulation.fail(f"a restore brought back erased text: {sorted(back)}")
    void = _canaries_of(revisions) - _canaries_of(each for each in revisions if not state.now.is_void(each))
    if back := void & words.canaries_in(repr([each.text for each in memories if each.status == "published"])):
        simulation.fail(f"a restore brought back void text: {sorted(back)}")
    if back := accounts - {name for _, name in state.grants}:
        simulation.fail(f"a restore brought back the roles of {sorted(back)}")


def check_a_dump_is_whole_and_names_no_other_tenant(simulation):
    state, scope, dumped, cursor = simulation.state, words.SCOPES[1], "", None
    while True:
        page = simulation.handles[0].dump(scope, cursor=cursor)
        dumped += page.model_dump_json(include={"items"})
        if not (cursor := page.next_cursor):
            break
    held = [each for memory in state.memories if within(memory.scope, scope) for each in memory.revisions]
    held += [each for each in state.waiting() + state.items["messages"] if within(each.write.scope, scope)]
    if missing := _canaries_of(each for each in held if not each.erased_at) - words.canaries_in(dumped):
        simulation.fail(f"the dump lacks {sorted(missing)}")
    named = words.canaries_in(re.sub(r'"ref":"[^"]*"', "", dumped))  # The tenant typed its own evidence.
    if others := (words.canaries_in(repr(words.SCOPES[3:])) - words.canaries_in(scope)) & named:
        simulation.fail(f"the dump names other tenants: {sorted(others)}")
