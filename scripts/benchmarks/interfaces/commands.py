"""The commands that are not operations. Each is a process of its own."""

import os
import subprocess
from base64 import b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from shutil import rmtree

from ledger.doors.cli import subcommands
from ledger.operations.catalogue import OPERATIONS
from scripts.benchmarks import data, serving
from scripts.benchmarks.interfaces.site import ACCOUNT, ORGANISATION, OWNER, Door, Interface, Site
from scripts.benchmarks.timing import output_of

WHOLE_LEDGER = {"verify", "rebuild", "backup", "restore", "export", "project"}
OTHERS = {name for name in subcommands.names() if name.replace("-", "_") not in OPERATIONS} - WHOLE_LEDGER
SERVERS = ("serve", "console")


@contextmanager
def commands(site: Site, caller: str) -> Iterator[Door]:
    def call(name: str, words: Sequence[object] = (), db: str = site.db) -> str:
        command = site._replace(db=db).command(caller, name, *map(str, words))
        return _start_and_stop(command) if name in SERVERS else output_of(command).decode()

    yield call


def _start_and_stop(command: list[str]) -> str:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        announced = server.stdout.readline()
        server.terminate()
    if "http://" not in announced:
        raise RuntimeError(f"a server did not start: {announced}")
    return announced


def tour_other_commands(call: Door, site: Site, name: str) -> None:
    folder, scope = Path(site.run.new_folder()), f"{ORGANISATION}/{name}"
    call("demo", db=site.run.new_db(site.engine))
    call("apply", words=[os.devnull])
    (folder / "rows.csv").write_text("\n".join(["text", *(each.text for each in data.memories(100, [scope]))]))
    call("import of 100 rows", words=["csv", folder / "rows.csv", "--scope", scope])
    call("embed --off", words=["--off"])
    for command in ("schemas", "tail", "list-erasures", "scrub", "status"):
        call(command)
    token = call("token create", words=["create", ACCOUNT, "--scope", scope])
    call("token list", words=["list"])
    call("token revoke", words=["revoke", token.split()[0]])
    for server in SERVERS:
        call(f"{server} started and stopped", words=["--port", 0])
    call("mcp started and stopped", words=["--scope", scope])
    _proofs(call, site, folder)
    _forwarding(call, site, folder, name)


def _proofs(call: Door, site: Site, folder: Path) -> None:
    public_key = f"{site.key}.pub"
    call("make-key", words=[folder / "other.key"])
    call("checkpoint", words=["--key", site.key])
    call("prove", words=[site.size // 2, "--key", site.key, "--out", folder / "proof"])
    call("check-proof", words=[folder / "proof", "--key", public_key])
    call("witness", words=[site.url, "--key", public_key, "--state", folder / "witnessed"])


def _forwarding(call: Door, site: Site, folder: Path, consumer: str) -> None:
    (folder / "secret").write_bytes(b64encode(os.urandom(32)))
    selection = ["--consumer", consumer, "--after", site.owner.position("/").position - 100, "--once"]
    with serving.server(*serving.EMPTY_DOORS, "http") as port:
        receiver = [f"http://127.0.0.1:{port}/v1/empty", "--secret-file", folder / "secret"]
        call("forward of 100 events", words=[*receiver, *selection])
    call("tail --drop", words=["--consumer", consumer, "--drop"])


def tour_whole_ledger_commands(call: Door, site: Site, name: str) -> None:
    folder = Path(site.run.new_folder())
    call("verify")
    call("rebuild")
    call("backup", words=[folder / "backup"])
    call("restore", words=[folder / "backup", "--erasures", site.db], db=site.run.new_db(site.engine))
    call("export", words=[folder / "export"])
    rmtree(folder)
    call("project", words=[f"{__package__}.projection:Lengths"])
    call("project --drop", words=["lengths", "--drop"])


INTERFACES = [
    Interface("other commands", commands, tour_other_commands, OTHERS, (OWNER,), rounds=1),
    Interface(
        "whole-ledger commands",
        commands,
        tour_whole_ledger_commands,
        WHOLE_LEDGER,
        (OWNER,),
        rounds=1,
        reads_whole_ledger=True,
    ),
]
