"""Input just past each stated limit, and far past it, given to a process that has little memory to spare."""

import json
import resource
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ledger import Invalid, Ledger
from scripts.fault_scenarios.children import command, in_child
from scripts.fault_scenarios.harness import EVIDENCE, Broken, Figures, Site, refusal, require

SPARE_MIB = 512
CPU_SECONDS = 5.0
_MIB = 2**20


def _nested(depth: int) -> dict[str, Any]:
    value: dict[str, Any] = {}
    for _ in range(depth - 1):
        value = {"a": value}
    return value


def _entries(count: int) -> list[Any]:
    return [{"id": f"{n}", "kind": "k", "text": "t"} for n in range(count)]


_CLAIM = {"op": "propose", "text": "t", "evidence_refs": EVIDENCE}
_RECORD = {"op": "record", "about": "a", "idempotency_key": "k"}
_LONG = {"text": "x" * 100_000}
_MARKS = "\u0301\u0323"

# The fields of a call of a given size, the first size that is refused, and a size far past it.
LIMITS: dict[str, tuple[Callable[[int], dict[str, Any]], int, int]] = {
    "scope depth": (lambda n: {"scope": "/".join("s" * n)}, 17, 7_000_000),
    "scope segment": (lambda n: {"scope": "s" * n}, 129, 15 * _MIB),
    "id": (lambda n: {"id": "i" * n}, 513, 15 * _MIB),
    "id of combining marks": (lambda n: {"id": "i" + _MARKS * n}, 300, 4_999),
    "account": (lambda n: {"as": "a" * n}, 513, 15 * _MIB),
    "text": (lambda n: {"text": "t" * n}, 100_001, 15 * _MIB),
    "metadata size": (lambda n: {"metadata": {"k": "v" * n}}, 65_529, 15 * _MIB),
    "metadata of small values": (lambda n: {"metadata": {"k": [{}] * n}}, 22_000, 5_000_000),
    "metadata depth": (lambda n: {"metadata": _nested(n)}, 17, 500),
    "unknown fields": (lambda n: dict.fromkeys(map(str, range(n)), 0), 1, 1_000_000),
    "unknown fields of a record": (
        lambda n: {"op": "stage", "records": [dict.fromkeys(map(str, range(n)), 0)]},
        1,
        1_000_000,
    ),
    "labels": (
        lambda n: _RECORD | {"entries": [_entries(1)[0] | {"metadata": dict.fromkeys(map(str, range(n)), 0)}]},
        1,
        1_000_000,
    ),
    "claim graphemes": (lambda n: _CLAIM | {"text": "é" * n}, 2_001, 7 * _MIB),
    "claim characters": (lambda n: _CLAIM | {"text": "e" + _MARKS * n}, 50_000, 3 * _MIB),
    "claim of flags": (lambda n: _CLAIM | {"text": "\U0001f1e9\U0001f1ea" * n}, 2_001, 50_000),
    "evidence": (lambda n: _CLAIM | {"evidence_refs": EVIDENCE * n}, 21, 300_000),
    "staged records": (lambda n: {"op": "stage", "records": [{"text": "t"}] * n}, 10_001, 1_000_000),
    "record items": (lambda n: _RECORD | {"entries": _entries(n)}, 10_001, 300_000),
    "operation size": (lambda n: {"op": "stage", "records": [_LONG] * n}, 168, 6_000),
    "page size": (lambda n: {"op": "record_page", "limit": n}, 1_001, 10**100),
    "cursor": (lambda n: {"op": "record_page", "cursor": "A" * n}, 100_001, 15 * _MIB),
    "query": (lambda n: {"op": "recall", "query": "q " * n}, 50_001, 7 * _MIB),
}


def _requests(site: Site) -> Iterator[tuple[str, Callable[[], dict[str, Any]]]]:
    def request(fields: Callable[[int], dict[str, Any]], size: int) -> dict[str, Any]:
        given = fields(size)
        return {"scope": "s"} | ({} if "op" in given else {"op": "remember", "text": "t"}) | given

    for name, (fields, past, far_past) in LIMITS.items():
        for size in (past,) if site.quick else (past, far_past):
            yield f"{name} at {size}", partial(request, fields, size)


def _cap_memory() -> None:
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + SPARE_MIB * _MIB,) * 2)


def _through_python(db: str, build: Callable[[], dict[str, Any]], file: Path) -> float:
    def work() -> float:
        fields, began = build(), time.process_time()
        _cap_memory()
        with Ledger.open(db) as ledger:
            require(len(refusal(Invalid, "", partial(_call, ledger, fields))) < 500, "the message repeats the input")
        return time.process_time() - began

    return float(in_child(work))


def _call(ledger: Ledger, fields: dict[str, Any]) -> None:
    handle = ledger.as_account(fields.pop("as")) if "as" in fields else ledger
    getattr(handle, fields.pop("op"))(fields.pop("scope"), **fields)


def _through_the_pipe(db: str, build: Callable[[], dict[str, Any]], file: Path) -> float:
    def write() -> None:
        with file.open("w") as out:
            out.write(json.dumps(build(), ensure_ascii=False, separators=(",", ":")))
            out.write('\n{"op": "record_page", "scope": "s"}\n')

    in_child(write)
    began = _children_cpu()
    ran = command("--db", db, "apply", file, "--json", "--keep-going", prepare=_cap_memory)
    first, second = map(json.loads, ran.output.splitlines())
    require(first["error"]["code"] == "invalid" and len(ran.output) < 1000, f"the pipe answered {ran.output[:300]}")
    require(second["result"]["position"] == 0, "a refused call wrote something")
    return _children_cpu() - began


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def exceed_every_limit(site: Site) -> Figures:
    db, file, seconds, failures = site.new_db(), site.new_folder() / "calls.jsonl", {}, []
    Ledger.open(db).close()
    for name, build in _requests(site):
        for way, run in (("Python", _through_python), ("the pipe", _through_the_pipe)):
            try:
                seconds[f"{name} through {way}"] = took = run(db, build, file)
                require(site.quick or took < CPU_SECONDS, f"it took {took:.1f} s")
            except (Broken, EOFError) as error:
                failures.append(f"{name} through {way}: {str(error)[-300:] or 'the process died'}")
    require(not failures, "\n".join(failures))
    slowest = max(seconds, key=seconds.__getitem__)
    return {"refusals": len(seconds), "spare MiB": SPARE_MIB, "slowest": f"{slowest}, {seconds[slowest]:.2f} CPU s"}
