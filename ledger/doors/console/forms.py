"""The fields that a browser sends, what an action answers, and how a refused form is filled in again."""

import hashlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import BaseModel
from starlette.datastructures import ImmutableMultiDict

from ledger.domain.errors import Invalid, LedgerError
from ledger.doors.console.addresses import WHOLE_NUMBER, read_time
from ledger.doors.console.messages import field_at_fault, label_of
from ledger.maintenance.decoding import decode
from ledger.operations.views import MemoryView

_AS_SENT = str.maketrans({"\r": "\n", "\x00": "\ufffd"})


def checksum(text: str) -> str:
    """Identify a field's first value, in the form in which a browser would send it back."""
    sent = text.replace("\r\n", "\n").translate(_AS_SENT)
    return hashlib.sha256(sent.encode()).hexdigest()[:16] if sent else ""


def fingerprint(result: BaseModel, *left_out: str) -> str:
    """Identify a result, so that an action can tell whether it is still the one that its page showed."""
    return checksum(result.model_dump_json(exclude=set(left_out)))


def naming(record: MemoryView) -> dict[str, Any]:
    """Return the hidden fields by which a form names a memory."""
    return {"in": record.scope, "id": record.id, "stream": record.stream}


class Place(NamedTuple):
    """A case's place in the inbox."""

    since: int
    stream: int

    def __str__(self) -> str:
        return f"{self.since}.{self.stream}"


class Form(ImmutableMultiDict[str, str]):
    """A posted form or a query. Each reader gives None for a blank field, and names the field if it is unreadable."""

    def exact(self, name: str) -> str | None:
        return self.get(name) or None

    def text(self, name: str) -> str | None:
        return self.get(name, "").strip() or None

    def number(self, name: str) -> int | None:
        typed = self.text(name)
        if typed is not None and not WHOLE_NUMBER.fullmatch(typed):
            raise Invalid("should be a whole number", name)
        return None if typed is None else int(typed)

    def place(self, name: str) -> Place | None:
        if (typed := self.text(name)) is None:
            return None
        since, _, stream = typed.partition(".")
        if not (WHOLE_NUMBER.fullmatch(since) and WHOLE_NUMBER.fullmatch(stream)):
            raise Invalid("is not a place in the inbox", name)
        return Place(int(since), int(stream))

    def time(self, name: str) -> str | None:
        typed = self.text(name)
        return typed and read_time(typed)

    def json(self, name: str) -> Any:
        typed = self.text(name)
        try:
            return typed and decode(typed.encode())
        except Invalid as error:
            raise Invalid(error.message, name) from None

    def changed(self, name: str) -> bool:
        """Say whether the person altered the value that the page gave the field."""
        return checksum(self.get(name, "")) != self.get(f"was.{name}", "")

    @property
    def typed(self) -> list[tuple[str, str]]:
        """The label and value of each field that the person filled in."""
        names = (name for name in self.getlist("typed") if self.text(name) and self.changed(name))
        return [(label_of(name), self[name]) for name in names]


class Done(NamedTuple):
    """What an action reports. The next page shows the message, once."""

    message: str
    then: str | None = None
    """The target to go to. By default, the page that the form was on."""
    stream: int | None = None
    """The memory to offer a link to."""
    secret: str | None = None


class PartlyDone(Exception):
    """Some of an action's operations were refused."""

    def __init__(self, message: str, refused: list[str]) -> None:
        self.message = message
        self.refused = refused


@dataclass
class Refusal:
    form: Form
    error: LedgerError
    partly: PartlyDone | None = None
    changes: dict[str, Any] = field(default_factory=dict)
    """By id, the timeline of each memory concerned since the page was drawn; None for one that was deleted."""
    shown: bool = False
    """Whether the page still has the form. If not, the frame shows the refusal and what was typed."""


class FormState(NamedTuple):
    """What to fill a form with. A field that the person left alone takes its value of today, not the stale one."""

    sent: Form | None = None
    error: LedgerError | None = None
    posts: bool = True
    """False for a form of filters, whose fields all go into the address."""

    def value(self, name: str, default: str = "") -> str:
        return self.sent[name] if self.sent and name in self.sent and self.sent.changed(name) else default

    def ticked(self, name: str, value: str, default: bool = False) -> bool:
        return default if self.sent is None else value in self.sent.getlist(name)

    def at_fault(self, name: str) -> bool:
        return self.error is not None and field_at_fault(self.error) == name
