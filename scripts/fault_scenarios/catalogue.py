"""Every scenario, with the databases that it applies to."""

from scripts.fault_scenarios import files, forks, full_disk, kills, limits, races, readers, servers, torn_writes

SQLITE, POSTGRES = ("sqlite",), ("postgres",)
BOTH = SQLITE + POSTGRES

SCENARIOS = {
    "kills": (kills.kill_at_random_moments, BOTH),
    "power-loss": (kills.cut_the_power, BOTH),
    "torn-pages": (torn_writes.tear_pages, SQLITE),
    "torn-journal": (torn_writes.tear_the_journal, SQLITE),
    "full-disk": (full_disk.fill_the_disk, BOTH),
    "no-room": (full_disk.erase_with_no_room, SQLITE),
    "read-only": (files.make_read_only, SQLITE),
    "damage": (files.cut_or_damage, SQLITE),
    "wrong-file": (files.name_the_ledger_as_a_backup, SQLITE),
    "long-reader": (readers.erase_under_a_long_reader, BOTH),
    "restart": (servers.restart, POSTGRES),
    "cut-commit": (servers.drop_at_commit, POSTGRES),
    "idle-session": (servers.end_an_idle_session, POSTGRES),
    "failover": (servers.promote_a_synchronous_replica, POSTGRES),
    "lossy-failover": (servers.promote_a_lagging_replica, POSTGRES),
    "creation": (races.create_at_once, BOTH),
    "keys": (races.race_on_keys, BOTH),
    "revokes": (races.revoke_against_verdicts, BOTH),
    "turns": (races.forget_against_turns, BOTH),
    "fork": (forks.fork_among_busy_threads, BOTH),
    "fork-inside": (forks.fork_inside_a_call, BOTH),
    "limits": (limits.exceed_every_limit, SQLITE),
}
