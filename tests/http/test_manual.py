import re
import shlex
import subprocess
import sys

from ledger import Ledger
from tests.http.serving import ROOT, manual_environment, needs, serving, token_for
from tests.mcp_door.examples import blocks

ADDRESS = "http://127.0.0.1:8765"


def run_script(script, folder, url, **variables):
    done = subprocess.run(
        ["bash", "-ec", script.replace(ADDRESS, url)],
        cwd=folder,
        env=manual_environment(folder) | variables,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_manuals_examples_run(sqlite_db, tmp_path):
    examples = re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / "docs/http.md").read_text(), re.DOTALL | re.MULTILINE)
    steps = [code if language == "sh" else shlex.join([sys.executable, "-c", code]) for language, code in examples]
    with serving(sqlite_db) as server:
        printed = run_script("\n".join(steps), tmp_path, server.url, MEMORY_LEDGER_DB=sqlite_db)
    assert re.search("Alice is vegetarian.*The disk filled up.*Rotate the logs daily", printed)


def test_the_typescript_client_is_generated_compiles_and_runs(sqlite_db, tmp_path):
    needs("npm")
    (source,), (commands,) = blocks("http.md", "ts"), blocks("http.md", "bash")
    # The compiler fails unless each of these lines is an error, which shows that the types are not `any`.
    mistakes = """
        // @ts-expect-error
        () => ledger.POST("/v1/remember", { body: { scope: "acme" } });
        // @ts-expect-error
        () => data.items[0].txet;
    """
    with Ledger.open(sqlite_db) as ledger, serving(sqlite_db) as server:
        (tmp_path / "client.mts").write_text(source.replace(ADDRESS, server.url) + mistakes)
        quiet = {f"npm_config_{name}": "false" for name in ("audit", "fund", "update_notifier", "package_lock")}
        variables = quiet | {"npm_config_ignore_scripts": "true", "REDOCLY_TELEMETRY": "off"}
        printed = run_script(
            commands, tmp_path, server.url, TOKEN=token_for(ledger, "bot", "writer", "acme"), **variables
        )
    assert printed.endswith("Carol plays the cello (revision 1)\n")
