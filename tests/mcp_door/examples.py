"""Runs a manual page's examples as a reader would: each in a process of its own, in one empty folder."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text(), re.DOTALL | re.MULTILINE)


def run_examples(page, folder, prepare=str):
    """Run each example, as `prepare` rewrites it, with this checkout's `memory-ledger`. Return how many ran."""
    launcher = folder / "bin" / "memory-ledger"
    launcher.parent.mkdir()
    launcher.write_text(
        f'#!/bin/sh\nPYTHONPATH={shlex.quote(str(ROOT))} exec {shlex.quote(sys.executable)} -m ledger "$@"\n'
    )
    launcher.chmod(0o700)
    env = os.environ | {"PATH": f"{launcher.parent}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": str(ROOT)}
    runners = {"python": [sys.executable, "-c"], "sh": ["sh", "-ec"]}
    commands = [[*runner, prepare(code)] for language, runner in runners.items() for code in blocks(page, language)]
    for command in commands:
        done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"
    return len(commands)
