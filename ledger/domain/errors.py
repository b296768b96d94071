"""The seven ways in which a call is refused."""

from collections.abc import Iterable
from typing import ClassVar

from pydantic import ValidationError


class LedgerError(Exception):
    """A refused call. `path` names the field at fault, as in `relations[0].why`."""

    code: ClassVar[str]

    def __init__(self, message: str, path: str | None = None) -> None:
        super().__init__(message, path)
        self.message = message
        self.path = path

    def __str__(self) -> str:
        return f"{self.path}: {self.message}" if self.path else self.message

    def as_json(self) -> dict[str, str | None]:
        return {"code": self.code, "message": self.message, "path": self.path}


class Invalid(LedgerError):
    """The call is malformed, or over a size limit."""

    code = "invalid"


class Forbidden(LedgerError):
    """The account lacks the role."""

    code = "forbidden"


class Forgotten(LedgerError):
    """The write would bring back something that was erased."""

    code = "forgotten"


class NotFound(LedgerError):
    """The scope holds no such memory, claim, challenge or grant."""

    code = "not_found"


class Conflict(LedgerError):
    """The call contradicts what the ledger holds."""

    code = "conflict"


class Limit(LedgerError):
    """The account is over a quota."""

    code = "limit"


class Unavailable(LedgerError):
    """Storage is busy, full or unreachable. The only refusal worth retrying."""

    code = "unavailable"


ERRORS: dict[str, type[LedgerError]] = {error.code: error for error in LedgerError.__subclasses__()}

UNNORMALISED_LENGTH = 10_000
"""A first bound on names and scopes. The real one, which is lower, is checked once they are normalised."""

_PLAIN_WORDS = {
    "missing": "is required",
    "extra_forbidden": "is not a known field",
    "string_unicode": "holds a lone surrogate, which is not text",
    "dict_type": "should be an object",
}


def field_path(steps: Iterable[str | int]) -> str:
    """Spells keys and indexes as one path, such as `relations[0].why`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step[:200]}" for step in steps).lstrip(".")


def first_fault(error: ValidationError) -> Invalid:
    """Picks the fault to report. A misspelt field explains a missing one, so the misspelt field comes first."""
    faults = error.errors(include_url=False, include_input=False)
    fault = next((fault for fault in faults if fault["type"] == "extra_forbidden"), faults[0])
    path = field_path(fault["loc"]).removesuffix(".[key]")
    message = _PLAIN_WORDS.get(fault["type"]) or fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if fault["type"] == "string_too_long" and fault["ctx"]["max_length"] == UNNORMALISED_LENGTH:
        message = "is far too long for a name or a scope"
    return Invalid(message, path or None)
