"""A disk that fills up under each kind of work, and then has room again."""

from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from shutil import disk_usage, rmtree

import psycopg

from ledger import Ledger, Unavailable
from scripts.fault_scenarios.disks import filled, small_disk
from scripts.fault_scenarios.harness import Figures, Site, fill, require, require_sound, revisions
from scripts.fault_scenarios.kills import victims
from scripts.fault_scenarios.victims import BYSTANDERS, Victim
from scripts.scratch_postgres import run_sql, scratch_cluster

_CAUSES = ("full", "No space", "no room", "its disk needs")
_SHARE_WITH_NO_ROOM_FOR_THE_LOG = 0.3


def fill_the_disk(site: Site) -> Figures:
    """On PostgreSQL the whole server is on that disk, so it may also stop for want of room for its log."""
    outcomes = Counter[str]()
    with ExitStack() as stack:
        disk = stack.enter_context(small_disk(1024))
        cluster = site.cluster and stack.enter_context(scratch_cluster(parent=disk, wal_recycle="off"))
        for kind in victims(site):
            victim = kind(replace(site, folder=disk, cluster=cluster, server_crashes=True))
            for number in range(site.size(8, 1)):
                _starve(victim, disk, int(2 ** site.chance.uniform(13, 23)) if number else 0, outcomes)
            if cluster:
                run_sql(cluster.url, f"DROP DATABASE {victim.db.rpartition('/')[2]} WITH (FORCE)")
            rmtree(victim.folder)
    require(outcomes["calls refused"], "the disk never filled")
    return {"times full": len(victims(site)) * site.size(8, 1), **outcomes}


def _starve(victim: Victim, disk: Path, room: int, outcomes: Counter[str]) -> None:
    step, victim.next_step, cluster = victim.next_step, victim.next_step + 1, victim.site.cluster
    answers = {}
    with Ledger.open(victim.db) as ledger:
        victim.prepare(ledger, step)
        with filled(disk, room):
            if cluster and victim.site.chance.random() < _SHARE_WITH_NO_ROOM_FOR_THE_LOG:
                # The next write then needs a new file for the server's log.
                with suppress(psycopg.OperationalError):
                    run_sql(cluster.url, "SELECT pg_switch_wal()")
            try:
                answers[step] = victim.act(ledger, step)
            except Unavailable as error:
                outcomes["calls refused"] += 1
                is_named = any(cause in str(error) for cause in _CAUSES)
                # A server that stops tells only the session that hit the limit why.
                require(is_named or cluster, f"the message hides the cause: {error}")
            require(cluster or len(revisions(ledger, "bystander")) == BYSTANDERS, "a full disk stopped reads")
        if cluster:
            outcomes["server stopped"] += cluster.recover()
        victim.check_files(answers)
        if answers:
            victim.check_answered(ledger, step, answers[step])
        else:
            victim.check_unanswered(ledger, step)
        require_sound(ledger)
    victim.check_closed()


def erase_with_no_room(site: Site) -> Figures:
    """A ledger writes until its disk refuses more, and must still be able to erase."""
    with small_disk(site.size(64, 12)) as disk, Ledger.open(db := str(disk / "ledger.db")) as ledger:
        scopes, count = 0, 1_000
        while count:
            try:
                fill(ledger, f"all/s{scopes}", count, f"canary{scopes}x0 {'and so on ' * 20}")
                scopes += 1
            except Unavailable:
                count //= 10
        room = disk_usage(disk).free
        require(ledger.delete_record("all/s0", id="m7").complete, "a delete on a full disk was not complete")
        require(ledger.forget("all/s1").complete, "a forget on a full disk was not complete")
        require(not site.files_hold(db, "canary1x0"), "erased text is in the files")
        forgotten = ledger.forget("all")
        require(forgotten.complete and not site.files_hold(db, "canary"), "forgetting all of it left text behind")
        require(ledger.verify().ok, "the ledger does not verify")
    return {"bytes free": room, "memories forgotten": forgotten.memories}
