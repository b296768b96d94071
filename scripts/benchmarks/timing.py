"""Clocks. Every time is wall time, since a flush to disk is part of the work."""

import statistics
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

T = TypeVar("T")

# Linux charges a child with its parent's peak memory, so a command is measured from a parent that is tiny.
LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


class Usage(NamedTuple):
    seconds: float
    peak_bytes: int


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """Runs the work, and returns its result and its time."""
    start = perf_counter()
    return work(), perf_counter() - start


def seconds(work: Callable[[], Any]) -> float:
    return timed(work)[1]


def latencies(call: Callable[[Any], Any], inputs: Iterable[Any]) -> list[float]:
    """The time of each call. Making the inputs is not timed."""
    times = []
    for item in inputs:
        start = perf_counter()
        call(item)
        times.append(perf_counter() - start)
    return times


def median(call: Callable[[Any], Any], inputs: Iterable[Any]) -> float:
    return statistics.median(latencies(call, inputs))


def rate(call: Callable[[Any], Any], inputs: Iterable[Any]) -> float:
    """Calls a second, over the total time, so that work which only some calls do is counted."""
    return 1 / statistics.fmean(latencies(call, inputs))


def in_turns(calls: Sequence[Callable[[int], Any]], rounds: int) -> list[list[float]]:
    """Each call's times. They take turns, given the round's number, so that noise falls on all alike."""
    times: list[list[float]] = [[] for _ in calls]
    for number in range(rounds):
        for call, own in zip(calls, times, strict=True):
            own += latencies(call, [number])
    return times


def medians_in_turns(calls: Sequence[Callable[[int], Any]], rounds: int) -> list[float]:
    return [statistics.median(times) for times in in_turns(calls, rounds)]


def p99(times: Sequence[float]) -> float:
    return statistics.quantiles(times, n=100, method="inclusive")[-1]


def measure_command(*command: str | Path) -> Usage:
    """Runs a command to its end, start-up included, and fails if it does."""
    elapsed, peak = output_of([sys.executable, "-S", "-c", LAUNCHER, *command]).split()
    return Usage(float(elapsed), int(peak) * (1 if sys.platform == "darwin" else 1024))


def output_of(command: Sequence[str | Path], given: bytes = b"") -> bytes:
    """Runs a command on some input, and returns what it printed. Fails if the command does."""
    done = subprocess.run(command, input=given, capture_output=True)
    if done.returncode:
        raise RuntimeError(f"a command failed: {(done.stdout[-500:] + done.stderr[-2000:]).decode(errors='replace')}")
    return done.stdout
