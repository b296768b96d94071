"""Every scenario, with the databases that it applies to."""

from scripts.fault_scenarios import kills, races

SQLITE, POSTGRES = ("sqlite",), ("postgres",)
BOTH = SQLITE + POSTGRES

SCENARIOS = {
    "kills": (kills.kill_at_random_moments, BOTH),
    "creation": (races.create_at_once, BOTH),
    "keys": (races.race_on_keys, BOTH),
    "revokes": (races.revoke_against_verdicts, BOTH),
    "turns": (races.forget_against_turns, BOTH),
}
