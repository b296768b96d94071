"""The interfaces that offer every operation."""

import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from keyword import iskeyword
from typing import Any

import orjson

from ledger import AsyncLedger, Ledger
from ledger.operations.catalogue import OPERATIONS
from scripts.benchmarks import serving
from scripts.benchmarks.interfaces.site import ACCOUNT, OWNER, Door, Interface, Site, methods_of
from scripts.benchmarks.interfaces.tour import every_operation
from scripts.benchmarks.timing import output_of


@contextmanager
def _handle_door(ledger: Ledger | AsyncLedger) -> Iterator[Door]:
    with methods_of(ledger) as method:

        def call(op: str, **fields: Any) -> dict[str, Any]:
            return dict(method(op, **{name + "_" * iskeyword(name): value for name, value in fields.items()}))

        yield call


@contextmanager
def python(site: Site, caller: str) -> Iterator[Door]:
    with Ledger.open(site.db) as ledger, _handle_door(ledger.as_account(caller)) as door:
        yield door


@contextmanager
def awaited_python(site: Site, caller: str) -> Iterator[Door]:
    with site.handle(caller) as ledger, _handle_door(AsyncLedger(ledger)) as door:
        yield door


@contextmanager
def python_client(site: Site, caller: str) -> Iterator[Door]:
    with site.handle(caller) as ledger, _handle_door(ledger) as door:
        yield door


@contextmanager
def http(site: Site, caller: str) -> Iterator[Door]:
    with closing(serving.Client(site.port, site.token)) as client:
        yield client.call


@contextmanager
def pipe(site: Site, caller: str) -> Iterator[Door]:
    command = site.command(caller, "apply", "-", "--json")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def call(op: str, **fields: Any) -> Any:
            process.stdin.write(orjson.dumps({"op": op, **fields}, option=orjson.OPT_APPEND_NEWLINE))
            process.stdin.flush()
            if not (answer := orjson.loads(process.stdout.readline()))["ok"]:
                raise RuntimeError(f"{op} failed: {answer}")
            return answer["result"]

        yield call


@contextmanager
def command_line(site: Site, caller: str) -> Iterator[Door]:
    def call(op: str, scope: str, **fields: Any) -> Any:
        command = site.command(caller, "--json", op.replace("_", "-"), scope)
        if op == "record":
            return output_of([*command, "-"], orjson.dumps(fields))
        for name, value in fields.items():
            command.append("--" + name.replace("_", "-"))
            if value is not True:
                command.append(value if isinstance(value, str) else orjson.dumps(value).decode())
        return orjson.loads(output_of(command).splitlines()[0])

    yield call


INTERFACES = [
    Interface("Python", python, every_operation, OPERATIONS, rounds=9),
    Interface("Python, awaited", awaited_python, every_operation, OPERATIONS, (OWNER,)),
    Interface("`Ledger.connect`", python_client, every_operation, OPERATIONS, (ACCOUNT,)),
    Interface("HTTP", http, every_operation, OPERATIONS, (ACCOUNT,)),
    Interface("pipe", pipe, every_operation, OPERATIONS),
    Interface("command line", command_line, every_operation, OPERATIONS, rounds=1),
]
