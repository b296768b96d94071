"""Sets up the virtual environments that the scripts run in. It needs nothing but Python."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONSTRAINTS = ROOT / "constraints.txt"
OLDEST_PYTHON = (3, 11)


def programs_of(environment: Path) -> Path:
    return environment / ("Scripts" if os.name == "nt" else "bin")


def prepare(environment: Path, requirements: list[str], inputs: list[Path]) -> Path:
    """Installs `requirements` unless that was done since `inputs` last changed, and returns the programs' folder."""
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"Memory Ledger needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    programs = programs_of(environment)
    wanted = repr([requirements, [path.read_bytes() for path in inputs]])
    stamp = environment / f"installed-{hashlib.sha256(wanted.encode()).hexdigest()[:16]}"
    if stamp.exists():
        return programs
    print(f"Setting up {environment} (once; it takes about a minute)...", file=sys.stderr, flush=True)
    if not (environment / "pyvenv.cfg").exists():
        venv.create(environment, symlinks=os.name != "nt")
    python = str(programs / "python")
    if subprocess.run([python, "-m", "ensurepip"], stdout=subprocess.DEVNULL).returncode:
        sys.exit("This Python cannot install pip. On Debian and Ubuntu: apt install python3-venv")
    pip = [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    installed = subprocess.run([*pip, *requirements], stderr=subprocess.PIPE, text=True)
    if installed.returncode:
        sys.exit(f"{installed.stderr}\npip could not install the dependencies.")
    stamp.touch()
    return programs


def prepare_project(extras: str, environment: Path = ROOT / ".venv") -> Path:
    """Installs this checkout, editable and with pinned dependencies."""
    requirements = ["--constraint", str(CONSTRAINTS), "--editable", f"{ROOT}[{extras}]"]
    return prepare(environment, requirements, [ROOT / "pyproject.toml", CONSTRAINTS])


def run(programs: Path, program: str, *arguments: str) -> int:
    """Runs a program as if its environment were active, and returns its exit status."""
    path = f"{programs}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    try:
        return subprocess.run([str(programs / program), *arguments], env={**os.environ, "PATH": path}).returncode
    except KeyboardInterrupt:
        return 130
