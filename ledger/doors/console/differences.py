"""What differs between two texts, word by word."""

import re
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq
from typing import Literal, NamedTuple

# Matching takes more than quadratic time on text made to be awkward, so a longer changed stretch is marked whole.
_MOST_MATCHED = 300
_WORD = re.compile(r"[\U000e0000-\U000e01ef]+|[\u3040-\u9fff]|[^\W\u3040-\u9fff]+ ?|\s+|. ?", re.DOTALL)


class Stretch(NamedTuple):
    change: Literal["same", "removed", "added"]
    text: str


def _shared_start(old: list[str], new: list[str]) -> int:
    return sum(takewhile(bool, map(eq, old, new)))


def marked_words(before: str, after: str) -> list[Stretch]:
    """Without the added stretches they spell `before`; without the removed ones, `after`."""
    old, new = _WORD.findall(before), _WORD.findall(after)
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    opening, closing = old[:start], old[len(old) - end :]
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    matchable = max(len(old), len(new)) <= _MOST_MATCHED
    steps = SequenceMatcher(None, old, new).get_opcodes() if matchable else [("replace", 0, len(old), 0, len(new))]
    stretches = [Stretch("same", "".join(opening))]
    for step, old_start, old_end, new_start, new_end in steps:
        was, now = "".join(old[old_start:old_end]), "".join(new[new_start:new_end])
        if step == "equal":
            stretches.append(Stretch("same", was))
        else:
            # A word carries its space, so that spaces alone never match. One that both sides end in is no change.
            gap = " " if was.endswith(" ") and now.endswith(" ") else ""
            stretches += [
                Stretch("removed", was.removesuffix(gap)),
                Stretch("added", now.removesuffix(gap)),
                Stretch("same", gap),
            ]
    stretches.append(Stretch("same", "".join(closing)))
    return [stretch for stretch in stretches if stretch.text]
