"""A scope's policy. Where several scopes set the same thing, the strictest setting holds."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, get_args

from ledger.domain.fields import LayerName

Receipts = Literal["none", "shared", "all"]
KeepKey = Literal[LayerName, "transcript", "retired", "expired"]

DEFAULT_KEEP_DAYS = {"retired": 30, "expired": 30}
GRACE_DAYS = 30
"""How long a steward has, at the least, to reinstate what an account made due but could not have deleted."""

_STRICTNESS = get_args(Receipts)


class Policy(NamedTuple):
    """What is in force in one scope."""

    guarded: bool
    four_eyes: bool
    receipts: Receipts | None
    """None where no scope sets it."""
    held_by: str | None
    """The pseudonym of the highest scope that sets a hold."""
    keep_days: Mapping[str, int]


def in_force(scope: str, settings: Sequence[tuple[str, Mapping[str, Any]]]) -> Policy:
    """Combines the settings of a scope and its ancestors, each given with its scope's pseudonym."""
    keep_days: dict[str, int] = {}
    for _, facts in settings:
        for key, days in facts.get("keep_days", {}).items():
            keep_days[key] = min(days, keep_days.get(key, days))
    return Policy(
        guarded=any(facts.get("guarded") for where, facts in settings if where == scope),
        four_eyes=any(facts.get("four_eyes") for _, facts in settings),
        receipts=max(
            (facts["receipts"] for _, facts in settings if "receipts" in facts), key=_STRICTNESS.index, default=None
        ),
        held_by=min((where for where, facts in settings if facts.get("hold")), default=None),
        keep_days=DEFAULT_KEEP_DAYS | keep_days,
    )
