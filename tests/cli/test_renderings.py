import json
import re
from pathlib import Path

import pytest

from ledger import Ledger

HOSTILE = "tea \x1b[2J\x9b31m\x07\x08\r\u202e\u2066\x7f[bold]\nerror: forged"
# Names cannot hold control characters, but they can hold these.
NAME = "n\u202e[red]"
CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def fill(text, name):
    evidence = [{"kind": "url", "ref": text, "digest": text}]
    with Ledger.open("memory-ledger.db") as ledger:
        ledger.grant("acme", account=name, role="admin")
        author = ledger.as_account(name)
        author.remember("acme", id=name, text=text, origin=text, metadata={text: text})
        author.append_transcript("acme", role="user", text=text)
        author.correction("acme", id="home", text=text, fields={text: text})
        author.publish("acme")
        author.propose("acme", id="sys:c", text=text, evidence_refs=evidence)
        author.challenge("acme", id="sys:c", ground=text, evidence_refs=evidence)
        place = {"dimension": text, "scope_id": "night", "sequence": 4}
        link = {"rel": text, "semantic_class": "causal", "confidence": "high"}
        author.record(
            "acme",
            about="x",
            dimensions=[{"id": "night", "kind": text}],
            entries=[{"id": id, "kind": text, "text": text, "coordinates": [place]} for id in "abc"],
            relations=[link | {"from": a, "to": b, "why": f"{text} from {a}"} for a, b in ("ab", "bc")],
            evidence=[{"id": "proof", "supports": ["b"], "text": text, "source": "syslog"}],
            provenance={"source_kind": "agent", "source_agent": text, "observed_at": "2026-01-01T00:00:00Z"},
            idempotency_key="k",
        )


@pytest.mark.parametrize(
    "line",
    [
        f"get-record acme {NAME}",
        "record-page acme",
        "inspect acme b",
        "trace acme x a c",
        "timeline acme x night --order sequence",
        "transcript acme",
        "profile acme",
        "reviews acme sys:c",
        "history acme sys:c",
        "log acme",
        "grants acme",
        "recall acme tea",
        "context acme",
        "dump acme",
        f"revert acme why --dry-run --actor {NAME}",
    ],
)
def test_stored_text_cannot_drive_the_terminal(bare, line):
    fill(HOSTILE, NAME)
    for form in ("", " --json"):
        ran = bare(line + form)
        assert ran.status == 0
        assert "\\u202e" in ran.out
        assert not CONTROLS.search(ran.out)
        assert "\nerror" not in ran.out


def test_escaped_json_still_holds_the_exact_text(bare):
    fill(HOSTILE, NAME)
    assert bare("get-record acme a --json").json["record"]["text"] == HOSTILE


def test_an_error_cannot_drive_the_terminal(bare):
    Path("in.json").write_text(json.dumps({"op": "log", "scope": "acme", HOSTILE: 1}))
    for words in (
        ["apply", "in.json"],
        ["apply", "in.json", "--json"],
        ["apply", HOSTILE],
        [HOSTILE],
        ["log", "--" + HOSTILE],
    ):
        ran = bare("", *words)
        assert "tea" in ran.out + ran.err
        assert not CONTROLS.search(ran.out + ran.err)
        assert ran.err.count("\n") <= 1


def test_a_trace_is_a_chain_with_each_reason(bare):
    fill("caused", "bot")
    link = "  │ caused (causal, confidence high)\n  │ caused from {}\n  ▼\n"
    assert bare("trace acme x a c").out == f"a\n{link.format('a')}b\n{link.format('b')}c\n"
    assert bare("trace acme x c a").out == "No chain of relations leads from c to a under x.\n"


def test_inspect_is_a_card(bare):
    fill("caused", "bot")
    card = " ".join(bare("inspect acme b").out.split())
    for part in ("status published", "night, sequence 4", "source kind agent", "proof caused syslog", "a ─caused→ b"):
        assert part in card


def test_a_narrow_terminal_keeps_names_whole(bare, monkeypatch):
    id = "an-id-that-takes-half-the-line"
    bare(f"remember acme/customers/17 --id {id}", "Prefers the aisle seat on trains and planes")
    monkeypatch.setenv("COLUMNS", "64")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    drawn = re.sub(r"\x1b\[[0-9;]*m", "", bare("record-page acme/customers/17").out)
    assert [line.rstrip() for line in drawn.splitlines()] == [
        "SCOPE              ID                              STATUS",
        "    TEXT",
        f"acme/customers/17  {id}  published",
        "    Prefers the aisle seat on trains and planes",
    ]


def test_a_dry_run_says_that_it_changed_nothing(bare):
    bare("remember acme tea")
    assert bare("forget acme --dry-run").out.startswith("Forgetting acme would erase 1 memory. Nothing was changed.")
    assert bare("forget acme").out.startswith("Forgot acme at position 3: 1 memory.")
    assert "(erased)" in bare("log acme").out


@pytest.mark.parametrize("line", ["forget Acme", "forget-account / nobody"])
def test_a_forget_that_found_nothing_says_so(cli, line):
    cli("remember acme tea")
    assert "would erase nothing" in cli(f"{line} --dry-run").out
    assert cli(line).out.startswith(f"Nothing was found for {line.split()[-1]}, so nothing was erased.")
