"""What differs between two texts, word by word, and between two views of a memory, field by field."""

import re
from typing import Any, Literal, NamedTuple

import orjson
from rapidfuzz.distance import Levenshtein, Opcode, Postfix, Prefix

from ledger.operations.views import MemoryView

_WORD = re.compile(r"[\U000e0000-\U000e01ef]+|[\u3040-\u9fff]|[^\W\u3040-\u9fff]+ ?|\s+|. ?", re.DOTALL)
_MOST_EDITS = 2_000
_CONTEXT_CHARACTERS = 100
_CONTEXT_LINES = 2
_COMPARED = {
    "layer": "Layer",
    "bucket": "Bucket",
    "salience": "Salience",
    "origin": "Origin",
    "metadata": "Metadata",
    "about": "About",
    "kind": "Kind",
    "coordinates": "Coordinates",
    "occurred_at": "Occurred",
    "expires_at": "Expires",
    "derived_from": "Sources",
    "edited_by": "Edited by",
}
BINDINGS = {"action_tool": "Tool", "precondition": "Precondition"}


class Stretch(NamedTuple):
    change: Literal["same", "removed", "added", "folded"]
    text: str


def _steps(old: list[str], new: list[str]) -> list[Opcode]:
    """Align two texts. That costs their length times their distance, so a wholesale rewrite is marked as one change."""
    if (distance := Levenshtein.distance(old, new, score_cutoff=_MOST_EDITS)) <= _MOST_EDITS:
        return list(Levenshtein.opcodes(old, new, score_hint=distance))
    start = Prefix.similarity(old, new)
    end = Postfix.similarity(old[start:], new[start:])
    old_end, new_end = len(old) - end, len(new) - end
    return [
        Opcode("equal", 0, start, 0, start),
        Opcode("replace", start, old_end, start, new_end),
        Opcode("equal", old_end, len(old), new_end, len(new)),
    ]


def marked_words(before: str, after: str) -> list[Stretch]:
    """Split two texts into stretches that spell `before` without the added, and `after` without the removed."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    stretches: list[Stretch] = []
    was = now = ""
    for step in [*_steps(old, new), None]:
        if step and step.tag != "equal":
            was += "".join(old[step.src_start : step.src_end])
            now += "".join(new[step.dest_start : step.dest_end])
            continue
        # A word carries its space, so that spaces alone never match. A space that ends both sides is no change.
        gap = " " if was.endswith(" ") and now.endswith(" ") else ""
        same = "".join(old[step.src_start : step.src_end]) if step else ""
        stretches += [
            Stretch("removed", was.removesuffix(gap)),
            Stretch("added", now.removesuffix(gap)),
            Stretch("same", gap + same),
        ]
        was = now = ""
    return [stretch for stretch in stretches if stretch.text]


def _context(text: str) -> int:
    """Measure the opening of a text that is worth showing beside a change: a few whole words, on few lines."""
    opening = "\n".join(text[:_CONTEXT_CHARACTERS].split("\n")[:_CONTEXT_LINES])
    cut_in_a_word = len(opening) == _CONTEXT_CHARACTERS and " " in opening
    return opening.rfind(" ") if cut_in_a_word else len(opening)


def folded(stretches: list[Stretch]) -> list[Stretch]:
    """Fold the middle of each long unchanged stretch, so that every change is in sight."""
    if all(stretch.change == "same" for stretch in stretches):
        return stretches
    result = []
    for index, (change, text) in enumerate(stretches):
        start = _context(text) if index else 0
        end = len(text) - (_context(text[::-1]) if index < len(stretches) - 1 else 0)
        middle = text[start:end]
        if change == "same" and (len(middle) > _CONTEXT_CHARACTERS or middle.count("\n") > _CONTEXT_LINES):
            result += [Stretch("same", text[:start]), Stretch("folded", middle), Stretch("same", text[end:])]
        else:
            result.append(Stretch(change, text))
    return [stretch for stretch in result if stretch.text]


def as_json(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2).decode()


def changed_fields(before: MemoryView, after: MemoryView, *, bindings: bool = False) -> list[tuple[str, str, str]]:
    """List the label, and both values as JSON, of each field other than the text that differs."""
    labels = _COMPARED | BINDINGS if bindings else _COMPARED
    old, new = (view.model_dump(mode="json", include=set(labels)) for view in (before, after))
    values = ((label, as_json(old.get(name)), as_json(new.get(name))) for name, label in labels.items())
    return [(label, was, now) for label, was, now in values if was != now]
