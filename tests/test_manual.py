"""The examples and links of the README and the general pages. Each other page's examples run with its own tests."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/repair.md", "docs/policy.md"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})
    commands = re.findall(r"^memory-ledger .*", (ROOT / page).read_text(encoding="utf-8"), re.MULTILINE)
    environment = os.environ | {"MEMORY_LEDGER_DB": "memory.db", "PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
    for command in commands:
        done = subprocess.run(command, shell=True, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
        assert done.returncode == 0, (command, done.stderr)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_between_pages_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
