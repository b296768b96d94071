"""Writes a reader's rows to the ledger as one run, and accounts for every row."""

import secrets
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime

import orjson
from pydantic import Field

from ledger.domain.errors import Forgotten, LedgerError, Unavailable
from ledger.engine.operation import Model, Result
from ledger.maintenance.importing.source import Json, Place, Row
from ledger.maintenance.importing.targets import Outcome, Target

_ROWS_AT_ONCE = 5_000
_BYTES_AT_ONCE = 8 * 2**20
_FAILURES_KEPT = 1_000


class Failure(Model):
    """A row that could not be imported."""

    line: int | None = Field(description="Its line in the source, where the format has lines.")
    place: str = Field(description="Where it is, in words.")
    code: str
    message: str


class Imported(Result):
    run: str = Field(description="The label of every write that the import made, for `revert`.")
    imported: int = 0
    skipped: int = Field(default=0, description="Rows that are empty, were imported before, or have been erased.")
    erased: int = Field(default=0, description="Those of the skipped rows whose memory or scope has been erased.")
    failed: int = 0
    failures: list[Failure] = Field(default_factory=list, description="The first 1,000.")


def new_run(format: str) -> str:
    return f"import-{format.lower()}-{datetime.now(UTC):%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"


class Loader:
    """Applies rows in batches. Every write has the fence `since`, which keeps out what has been erased."""

    def __init__(self, target: Target, run: str, since: int, on_failure: Callable[[Failure], None] | None) -> None:
        self._target = target
        self._since = since
        self._shared = {"run": run, "since": since}
        self._on_failure = on_failure
        self._result = Imported(position=target.position(), run=run)

    def load(self, rows: Iterable[Row]) -> Imported:
        for batch in _batches(rows):
            outcomes = iter(self._apply([request for _, request in batch if isinstance(request, dict)]))
            written: list[int] = []
            for place, request in batch:
                outcome = next(outcomes) if isinstance(request, dict) else request
                if outcome is None or isinstance(outcome, LedgerError):
                    self._count_refusal(place, outcome, len(written), applied=isinstance(request, dict))
                else:
                    written.append(outcome.position)
            self._result.imported += len(written)
            self._result.position = max([self._result.position, *written])
        return self._result

    def _apply(self, requests: list[Json]) -> list[Outcome]:
        outcomes = self._target.apply(requests, self._shared)
        # A `since` asks for what was erased before it to be imported again, and that needs a new key.
        if self._since:
            again = {}
            for at, outcome in enumerate(outcomes):
                if isinstance(outcome, Forgotten) and outcome.path == "idempotency_key":
                    again[at] = requests[at] | {"idempotency_key": f"{requests[at]['idempotency_key']}@{self._since}"}
            for at, outcome in zip(again, self._target.apply([*again.values()], self._shared), strict=True):
                outcomes[at] = outcome
        return outcomes

    def _count_refusal(self, place: Place, error: LedgerError | None, uncounted: int, *, applied: bool) -> None:
        """Unless the row was `applied`, the error is the reader's, and its path names a field of the source."""
        result = self._result
        if error is None or isinstance(error, Forgotten):
            result.skipped += 1
            result.erased += error is not None
        elif isinstance(error, Unavailable) or (applied and error.path in ("since", "run")):
            # Every other row would fail in the same way.
            done = f"; import again to go on, or revert the run {result.run}" if result.imported + uncounted else ""
            raise type(error)(error.message + done, error.path)
        else:
            self._fail(place, error.code, str(error))

    def _fail(self, place: Place, code: str, message: str) -> None:
        line, words = (place, "") if isinstance(place, int) else (None, place) if isinstance(place, str) else place
        words = f"line {line}, {words}".removesuffix(", ") if line else words
        failure = Failure(line=line, place=_text(words), code=code, message=_text(message))
        self._result.failed += 1
        if len(self._result.failures) < _FAILURES_KEPT:
            self._result.failures.append(failure)
        if self._on_failure:
            self._on_failure(failure)


def _text(words: str) -> str:
    """A file's name or a key may hold a lone surrogate, which JSON in UTF-8 cannot."""
    return words.encode(errors="backslashreplace").decode()


def _batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    size = 0
    try:
        for row in rows:
            batch.append(row)
            try:
                size += len(orjson.dumps(row[1]))
            except TypeError:
                size += len(repr(row[1]))
            if len(batch) == _ROWS_AT_ONCE or size > _BYTES_AT_ONCE:
                yield batch
                batch, size = [], 0
    except LedgerError as error:
        batch.append(("the rest of the source", error))
    yield batch
