"""Targets for backups, lists of erasures and journals, of both formats.

Hashes refuse almost every changed file, so each kind has a second target, which computes the hashes again.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from ledger import Invalid, Ledger, NotFound, restore
from ledger.domain.events import EVENT_TYPES
from ledger.doors.cli.demo.cast import STAYING
from ledger.doors.cli.demo.incident import POISONED
from ledger.log.journal_lines import Chain, header_line, line, named_by, short_leaves
from ledger.log.recorder import commitment
from ledger.log.tree import Frontier, leaf_hash
from ledger.log.tree_head import encode_hash
from ledger.maintenance.backup import BackupHeader
from scripts.fault_scenarios.harness import listed
from scripts.fuzz_targets.sample import Sample, Target, json_lines

# Each holds a backup with every type of event of its format.
FROZEN = sorted(Path(__file__).parents[2].glob("tests/audit/format_*"))
_PARSERS = tuple(
    f"ledger.maintenance.{name}" for name in ("json_lines", "restore", "loading", "erasure_list", "repeating", "verify")
)
_SALT = bytes(16)
_CONTENT = {
    kind: TypeAdapter(field.annotation)
    for kind, model in EVENT_TYPES.items()
    if (field := model.model_fields.get("content"))
}


def _restore(sample: Sample, backup: Path, erasures: Path | None = None, *, is_typed: bool = True) -> bool:
    """Returns whether the restored ledger verifies. If so, and its content `is_typed`, it must be readable."""
    with sample.spare_db() as db:
        try:
            restore(db, backup, erasures=erasures, as_it_was=erasures is None)
        except Invalid:
            with suppress(NotFound), Ledger.open(db, create=False):
                raise AssertionError("a refused restore left a ledger") from None
            raise
        with Ledger.open(db, auto_sweep=False) as ledger:
            if (is_sound := ledger.verify().ok) and is_typed:
                listed(ledger.log, "/")
                listed(ledger.inventory_page, "/", subtree=True)
                listed(ledger.inbox, "/")
                listed(ledger.dump, "shop")
                ledger.recall("shop", query="refund", subtree=True, receipt=False)
    return is_sound


def _is_typed(kind: Any, content: Any) -> bool:
    """Whether content has the types of its event's schema, which `verify` does not check."""
    try:
        _CONTENT[kind].validate_python(content, strict=True)
    except (ValueError, LookupError, TypeError):
        return False
    return True


@contextmanager
def _sealing() -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
        raise Invalid("cannot be sealed") from None


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _values(data: bytes) -> list[Any]:
    return list(map(json.loads, data.splitlines()))


def backup(sample: Sample) -> Target:
    def read(data: bytes) -> None:
        _restore(sample, sample.file(data))

    return Target(_PARSERS, [(folder / "backup.jsonl").read_bytes() for folder in FROZEN], read)


def backup_events(sample: Sample) -> Target:
    """The input is a backup's header, and then each event's envelope and content."""
    seeds = []
    for folder in FROZEN:
        header, *lines = _values((folder / "backup.jsonl").read_bytes())
        events = ([json.loads(each["envelope"]), json.loads(each.get("content", "null"))] for each in lines)
        seeds.append(json_lines(header, *events))

    def sealed(envelope: Any, content: Any) -> dict[str, str]:
        fields = {}
        if content is not None:
            fields = {"salt": _SALT.hex(), "content": _compact(content)}
            envelope["commitment"] = commitment(_SALT, fields["content"].encode())
        return fields | {"envelope": _compact(envelope), "leaf": leaf_hash(_compact(envelope).encode()).hex()}

    def read(data: bytes) -> None:
        with _sealing():
            first, *rest = _values(data)
            events, frontier = [sealed(*event) for event in rest], Frontier()
            frontier.extend(bytes.fromhex(event["leaf"]) for event in events)
            header = BackupHeader(**first | {"size": len(events), "root": encode_hash(frontier.root())})
            header.check = header.checksum()
        is_typed = all(_is_typed(envelope.get("type"), content) for envelope, content in rest if content is not None)
        _restore(sample, sample.file(json_lines(header.model_dump(), *events)), is_typed=is_typed)

    return Target(_PARSERS, seeds, read)


def erasures(sample: Sample) -> Target:
    """The input's first byte chooses the frozen backup, and the rest is its list or journal."""

    def read(data: bytes) -> None:
        folder = FROZEN[sum(data[:1]) % len(FROZEN)]
        assert _restore(sample, folder / "backup.jsonl", sample.file(data[2:])), "the restored ledger does not verify"

    files = [(number, file) for number, folder in enumerate(FROZEN) for file in sorted(folder.glob("erasures.*"))]
    return Target(_PARSERS, [bytes([number]) + b"\n" + file.read_bytes() for number, file in files], read)


def erasure_events(sample: Sample) -> Target:
    """The input is the envelopes of a list of erasures."""
    ledger = sample.ledger
    ledger.stage("shop/drafts", records=[{"id": "draft", "text": "Unseen"}], idempotency_key="draft")
    ledger.remember("shop/drafts", id="source", text="First")
    old = ledger.remember("shop/drafts", id="source", text="Second").position
    ledger.run("bad").remember("shop/drafts", id="source", text="Third")
    ledger.remember("shop/drafts", text="Built on it", derived_from=[{"id": "source"}])
    token = ledger.create_token("support-bot", scope="shop")
    size = ledger.backup(earlier := sample.folder / "backup").size
    ledger.revert("shop", undo=ledger.revert("shop", runs=["bad"], ground="Wrong").position, ground="Right")
    ledger.redact("shop/drafts", position=old, ground="A password")
    ledger.discard("shop/drafts")
    ledger.delete_record("shop/drafts", id="source", derived="erase")
    ledger.delete_record(STAYING, id=POISONED, derived="keep")
    ledger.revoke_token(token.id)
    ledger.grant("shop", account="support-bot", role="reader")
    ledger.revoke("shop", account="billing-bot")
    ledger.forget_account("/", account="billing-bot")
    ledger.forget("shop/billing")
    ledger.set_policy("shop", hold=True)
    head, (_, *entries) = sample.position(), _values(ledger.list_erasures(size).encode())

    def read(data: bytes) -> None:
        with ledger.engine.database.reading() as sql, _sealing():
            events, chain = _values(data), Chain(sql)
            lines = [header_line(sql, chain, size, through=head, count=len(events))]
            for event in events:
                envelope = _compact(event)
                leaves = short_leaves(sql, [min(max(int(at), 1), head) for at in named_by(event)])
                lines.append(line({"envelope": envelope, "leaves": leaves, "check": chain.next([envelope, *leaves])}))
        _restore(sample, earlier, sample.file(b"".join(lines)))

    return Target(_PARSERS, [json_lines(*(json.loads(entry["envelope"]) for entry in entries))], read)
