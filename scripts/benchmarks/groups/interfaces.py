"""Every call of every interface, on both databases (median).

The figures are from the large ledger, and growth is against the base load. The tours work in an organisation that grows
with the ledger, and so do its claims. Whole-ledger commands run on the base load, and their growth is for each event,
against a tenth of it.
"""

import csv
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache, partial
from itertools import count
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from scripts.benchmarks.interfaces import adapters, commands, console, operations, tools
from scripts.benchmarks.interfaces.site import ACCOUNT, OWNER, Door, Interface, Site, open_site
from scripts.benchmarks.report import FLAT, Seconds, table_row
from scripts.benchmarks.run import ENGINES, Run
from scripts.benchmarks.timing import timed

INTERFACES = [each for module in (operations, tools, adapters, console, commands) for each in module.INTERFACES]
HEADER = (
    f"| Interface | Database | Middle call as `owner` | As an account | Slowest call | Most growth | Within {FLAT}x |\n"
    "|---|---|--:|--:|---|---|--:|"
)

Times = dict[str, float]

_tour_numbers = count()


class Summary(NamedTuple):
    interface: Interface
    database: str
    large: dict[str, Times]
    """By caller."""
    growth: dict[str, float]
    """By call, for the interface's first caller."""

    def calls(self) -> Iterator[list[str]]:
        for caller, times in self.large.items():
            for call, time in times.items():
                growth = f"{self.growth[call]:.2f}" if caller == self.interface.callers[0] else ""
                yield [self.interface.name, self.database, caller, call, f"{time * 1000:.3f}", growth]

    def markdown(self) -> str:
        middles = [
            Seconds(median(self.large[each].values())) if each in self.large else "" for each in (OWNER, ACCOUNT)
        ]
        longest, slowest = max((time, call) for times in self.large.values() for call, time in times.items())
        most, fastest_growing = max((growth, call) for call, growth in self.growth.items())
        flat = sum(growth <= FLAT for growth in self.growth.values())
        return table_row(
            self.interface.name,
            self.database,
            *map(str, middles),
            f"`{slowest}` {Seconds(longest)}",
            f"`{fastest_growing}` {most:.2f}x",
            f"{flat} of {len(self.growth)}",
        )


def timed_call(door: Door, times: dict[str, list[float]], label: str, /, **fields: Any) -> Any:
    result, took = timed(partial(door, label.partition(" ")[0], **fields))
    times[label].append(took)
    return result


def medians(interface: Interface, caller: str, sites: list[Site]) -> list[Times]:
    """Time the interface's tour on each site. The sites take turns."""
    times: list[dict[str, list[float]]] = [defaultdict(list) for _ in sites]
    with ExitStack() as stack:
        doors = [stack.enter_context(interface.open(site, caller)) for site in sites]
        for _ in range(min(interface.rounds, sites[0].run.scaled(interface.rounds, at_least=2))):
            name = f"visit-{next(_tour_numbers)}"
            for site, door, own in zip(sites, doors, times, strict=True):
                interface.tour(partial(timed_call, door, own), site, name)
    if missed := set(interface.offered) - {label.partition(" ")[0] for label in times[0]}:
        raise RuntimeError(f"the tour of {interface.name} leaves out {sorted(missed)}")
    return [{label: median(each) for label, each in own.items()} for own in times]


def measure(interface: Interface, small: Site, large: Site) -> Summary:
    first, *others = interface.callers
    before, after = medians(interface, first, [small, large])
    by_caller = {first: after} | {caller: medians(interface, caller, [large])[0] for caller in others}
    work = large.size / small.size if interface.reads_whole_ledger else 1
    growth = {call: after[call] / before[call] / work for call in after}
    return Summary(interface, ENGINES[large.engine], by_caller, growth)


def summaries(run: Run, engine: str, failures: list[Exception]) -> Iterator[Summary]:
    """Measure each interface on one database. An interface that fails joins `failures`, and the others go on."""
    with ExitStack() as stack:
        site = cache(lambda size: stack.enter_context(open_site(run, engine, size)))
        for interface in INTERFACES:
            sizes = (run.whole_scopes(10_000), run.base) if interface.reads_whole_ledger else (run.base, run.large)
            try:
                yield measure(interface, *map(site, sizes))
            except Exception as error:
                error.add_note(f"in {interface.name}, on {ENGINES[engine]}")
                failures.append(error)


def rows(run: Run) -> Iterator[Summary]:
    failures: list[Exception] = []
    with Path(run.calls_file or os.devnull).open("w", newline="") as file:
        calls = csv.writer(file)
        calls.writerow(["interface", "database", "caller", "call", "milliseconds", "growth"])
        for engine in ENGINES:
            for summary in summaries(run, engine, failures):
                calls.writerows(summary.calls())
                yield summary
    if failures:
        raise ExceptionGroup("some interfaces were not timed", failures)
