"""Whole-ledger commands, each a process of its own, in events a second."""

from collections.abc import Iterator
from pathlib import Path
from shutil import rmtree

from ledger import Ledger
from scripts.benchmarks import loading, probes, rivals
from scripts.benchmarks.report import FLAT, Bytes, Rate, Row, Seconds, alone, cost, speed
from scripts.benchmarks.run import Loaded, Run
from scripts.benchmarks.timing import Usage

MEMORY_BOUND = 500e6
OUTPUTS = {"rebuild": [], "verify": [], "backup": ["backup.jsonl"], "export": ["export"]}


def measure(run: Run, loaded: Loaded, name: str) -> tuple[Rate, Usage]:
    folder = Path(run.new_folder())
    with Ledger.open(loaded.db) as ledger:
        events = probes.head(ledger)
    usage = loading.command(loaded.db, name, *(folder / output for output in OUTPUTS[name]))
    rmtree(folder)
    return Rate(events / usage.seconds), usage


def rows(run: Run) -> Iterator[Row]:
    large, base = run.ledger(run.large), run.ledger(run.base)
    for name in OUTPUTS:
        work = f"`{name}` at {large.size:,}"
        if name == "rebuild":
            work += ", while another process writes"
            with probes.other_writer(large.db) as waits:
                rate, usage = measure(run, large, name)
            with probes.other_writer(base.db):
                base_rate, _ = measure(run, base, name)
            yield alone(f"{work}: its longest wait", Seconds(max(waits)), 1)
        else:
            (rate, usage), (base_rate, _) = measure(run, large, name), measure(run, base, name)
        yield cost(work, rate, f"at {base.size:,}", base_rate, FLAT)
        if name == "export":
            stock = rivals.eventsourcing(run)
            yield speed(work, rate, f"{stock.label}, only decoding", stock.figures["decode"], 1)
        yield alone(f"{work}: peak memory", Bytes(usage.peak_bytes), MEMORY_BOUND)
