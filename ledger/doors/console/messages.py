"""Refusals in a steward's words: a field's label in place of its path, and none of the API's terms."""

import re

from ledger.domain.errors import LedgerError, Unavailable

_LABELS = {
    "action_tool": "Tool",
    "actor": "Account",
    "as_of": "The moment",
    "at": "The moment",
    "cursor": "The place in the list",
    "derived": "What was derived from it",
    "earlier": "Revision",
    "evidence_refs": "Evidence",
    "expires_at": "Expires",
    "in": "Scope",
    "keep_days": "Days to keep",
    "occurred_at": "Occurred",
    "ref": "Reference",
    "runs": "Run",
    "seen_from": "Seen from",
    "supersedes": "The claims to retire",
    "through": "Up to",
    "where": "Metadata",
}
_STALE_GUARDS = ("unchanged_since", "expected_revision")

_TERMS = {
    "grapheme clusters": "characters",
    "a whole number from 0, or an RFC 3339 time": "a position, or a time such as 2026-03-01 09:30",
    "an RFC 3339 time": "a date and time",
    "a next_cursor of this listing": "one that this list gave",
    "should be an object": 'should be a JSON object, such as {"topic": "travel"}',
    "lone surrogate": "broken character",
}
# Quoted names are the user's own, and stay as they are.
_REWORDED = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|`(\w+)`|\b([a-z]+(?:_[a-z]+)+)\b""")
_PREDICATE = re.compile(
    r"(?:String |List |Value )?((?:is|does|has|holds|should|cannot|must|names|needs) .*)", re.DOTALL
)


def field_at_fault(error: LedgerError) -> str | None:
    """Return the name that ends the error's path, as forms name their fields: `digest` in `evidence_refs[0].digest`."""
    names = re.findall(r"[^\W\d]\w*", error.path or "")
    return names[-1] if names else None


def label_of(name: str) -> str:
    return _LABELS.get(name, name.replace("_", " ").capitalize())


def _in_words(found: re.Match[str]) -> str:
    term = found[1] or found[2]
    return found[0] if term is None else label_of(term).lower()


def plain(error: LedgerError) -> str:
    if isinstance(error, Unavailable):
        # The storage's own message names its path or host, which is for the server's log.
        return "The ledger's storage is busy, full or out of reach. Reload in a moment to see where things stand."
    if error.path in _STALE_GUARDS:
        return "It changed while you were reading. Look at it as it is now, and decide again."
    if error.path == "expected_counts":
        return "The counts changed while you were reading. Look at them as they are now, and confirm again."
    message = error.message
    for term, words in _TERMS.items():
        message = message.replace(term, words)
    message = _REWORDED.sub(_in_words, message)
    if name := field_at_fault(error):
        label = label_of(name)
        if predicate := _PREDICATE.fullmatch(message):
            message = f"{label} {predicate[1]}"
        elif error.code == "invalid":
            message = f"{label}: {message}"
    return f"{message[:1].upper()}{message[1:]}{'' if message.endswith(('.', '?')) else '.'}"
