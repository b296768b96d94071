import os
import shlex
import subprocess
import sys

from tests.http.serving import COMMAND, ROOT, serving
from tests.mcp_door.examples import blocks


def test_the_manuals_examples_run(sqlite_db):
    first, *rest = blocks("http.md", "sh")
    (python,) = blocks("http.md", "python")
    launcher = f'memory-ledger() {{ {shlex.join(COMMAND)} "$@"; }}'
    script = "\n".join([launcher, first, shlex.join([sys.executable, "-c", python]), *rest])
    with serving(sqlite_db) as server:
        done = subprocess.run(
            ["bash", "-ec", script.replace("http://127.0.0.1:8765", server.url)],
            cwd=ROOT,
            env=os.environ | {"MEMORY_LEDGER_DB": sqlite_db, "no_proxy": "127.0.0.1"},
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Alice is vegetarian" in done.stdout
