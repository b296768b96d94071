"""A dump as one HTML page for the person whom it is about. The page runs no script and loads nothing."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import Any

from ledger.domain.status import VISIBLE
from ledger.operations.dump import Held

_SECTIONS = {
    "visible": ("Memories in use", "An assistant may be shown these."),
    "hidden": ("Memories that are hidden", "These are still held, but no assistant is shown them."),
    "earlier": ("Earlier versions", "These were replaced or taken back, and are still held."),
    "staged": ("Waiting to be published", "These were written down, but no assistant is shown them yet."),
    "message": ("Conversations", "The messages that were kept."),
    "claim": ("Statements offered for review", "Once admitted, such a statement is shown to all who share its scope."),
    "review": ("Reviews and reasons", "Why something was accepted, challenged or withdrawn."),
    "graph": ("Links and evidence", "How memories are tied to each other, and what backs them."),
    "descendant": ("Built on these memories", "Memories elsewhere that name one of these as a source."),
    "recall": ("When memories were shown", "The recalls for which a receipt was kept."),
}
_LABELS = {
    "author": "by",
    "occurred_at": "happened",
    "expires_at": "expires",
    "derived_from": "built on",
    "items": "shown",
    "role": "speaker",
}
_USUAL = {"layer": "semantic", "bucket": "learned", "salience": 0.5, "revision": 1}
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_BYTES_IN_MEMORY = 2**20

FIRST_BYTES = b"<!doctype html>\n<!-- A dump of a memory ledger. -->\n"
_OPENING = """\
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>What is held about {subject}</title>
<style>
:root {{ color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif }}
body {{ max-width: 46rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }}
h2 {{ margin: 2.5rem 0 0 }}
article {{ border-top: 1px solid #8885; padding: .75rem 0; break-inside: avoid }}
article p {{ margin: 0 0 .25rem; white-space: pre-wrap }}
dl {{ display: grid; grid-template-columns: minmax(7rem, max-content) 1fr; gap: 0 1rem; margin: 0; font-size: .875rem }}
dt {{ opacity: .7; max-width: 12rem }}
dd {{ margin: 0; white-space: pre-wrap }}
</style>
<h1>What is held about <bdi>{subject}</bdi></h1>
<p>This is a copy of {count:,} items from the memory ledger, begun at position {position:,} of its log.</p>
"""


def html_page(scope: str, account: str | None, position: int, items: Iterable[Held]) -> Iterator[bytes]:
    """Yield the page in pieces. Each section waits in a temporary file once it is large."""
    counts: Counter[str] = Counter()
    with ExitStack() as stack:
        spools = {name: stack.enter_context(SpooledTemporaryFile(_BYTES_IN_MEMORY)) for name in _SECTIONS}
        for item in items:
            counts[section := _section(item)] += 1
            spools[section].write(_article(item).encode())
        subject = _escaped(f"the account {account}" if account else scope)
        used = {name: words for name, words in _SECTIONS.items() if counts[name]}
        links = "".join(f'<li><a href="#{name}">{title}</a>: {counts[name]:,}' for name, (title, _) in used.items())
        opening = _OPENING.format(subject=subject, count=counts.total(), position=position)
        yield FIRST_BYTES + f"{opening}<nav><ul>{links}</ul></nav>\n".encode()
        for name, (title, meaning) in used.items():
            yield f'<section id="{name}"><h2>{title}</h2>\n<p>{meaning}</p>\n'.encode()
            spools[name].seek(0)
            yield from iter(partial(spools[name].read, _BYTES_IN_MEMORY), b"")
            yield b"</section>\n"
    yield b"</html>\n"


def _section(item: Held) -> str:
    if not item.current:
        return "earlier"
    if item.kind == "revision":
        return "visible" if item.status in VISIBLE else "hidden"
    return item.kind if item.kind in _SECTIONS else "graph"


def _article(item: Held) -> str:
    content = {name: value for name, value in item.content.items() if value != _USUAL.get(name)}
    text = content.pop("text", None) or content.pop("ground", None)
    fields = {
        "event": None if item.kind in ("revision", "staged", "message") else re.sub("[._]", " ", item.type),
        "when": f"{item.time[:10]} {item.time[11:19]} UTC",
        "scope": item.scope or "elsewhere",
        "id": item.id,
        "status": item.status if item.current and item.kind != "review" else None,
        "author": item.author,
        "run": item.run,
        **content,
    }
    rows = (
        f"<dt>{_escaped(_LABELS.get(name, name.replace('_', ' ')))}<dd><bdi>{_escaped(words)}</bdi>"
        for name, value in fields.items()
        if (words := _in_words(value))
    )
    paragraph = f'<p dir="auto">{_escaped(text)}</p>' if text else ""
    return f"<article>{paragraph}<dl>{''.join(rows)}</dl></article>\n"


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}: {_in_words(inner)}" for name, inner in value.items() if inner not in (None, {}, []))
    if isinstance(value, list):
        return ("\n" if any(isinstance(each, dict) for each in value) else ", ").join(map(_in_words, value))
    return "" if value is None else ("yes" if value else "no") if isinstance(value, bool) else str(value)


def _escaped(text: str) -> str:
    return html.escape(_CONTROL.sub(lambda found: ascii(found[0])[1:-1], text))
