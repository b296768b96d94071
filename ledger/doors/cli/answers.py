"""The pipe's output: a JSON line for each operation, or a summary for people."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import orjson

from ledger.domain.errors import LedgerError
from ledger.doors.cli.failures import error_answer, error_line
from ledger.doors.cli.layout import grid
from ledger.doors.cli.progress import Bar
from ledger.doors.cli.renderings import show
from ledger.doors.cli.terminal import Styled, say, warn, write_json
from ledger.doors.wording import counted
from ledger.engine.operation import ErasureResult, Result, Write
from ledger.operations.catalogue import named

Outcomes = Sequence[Result | LedgerError]


class Answers:
    failed = 0

    def give(self, lines: list[int], requests: list[Any], outcomes: Outcomes) -> None:
        """Report durable outcomes. There are fewer outcomes than requests if an error ended the run."""
        raise NotImplementedError

    def finish(self, *, stopped: bool) -> None:
        """Close the report. `stopped` is true if the first failure ends the run."""

    def interrupted(self) -> None:
        pass


class JsonAnswers(Answers):
    def give(self, lines: list[int], requests: list[Any], outcomes: Outcomes) -> None:
        encoded = []
        for line, outcome in zip(lines, outcomes, strict=False):
            if isinstance(outcome, LedgerError):
                self.failed += 1
                encoded.append(orjson.dumps(error_answer(outcome, line=line), option=orjson.OPT_APPEND_NEWLINE))
            else:
                encoded.append(b'{"ok":true,"result":%b}\n' % outcome.__pydantic_serializer__.to_json(outcome))
        write_json(b"".join(encoded))


class ReadableAnswers(Answers):
    """Shows errors, and the results of reads and erasures. Other writes are only counted, unless `each`."""

    def __init__(self, file: str, bar: Bar, *, each: bool) -> None:
        self._place = f"{file}, line" if file else "line"
        self._bar = bar
        self._each = each
        self._applied: Counter[str] = Counter()
        self._replayed = 0
        self._position = 0
        self._line = 0

    def give(self, lines: list[int], requests: list[Any], outcomes: Outcomes) -> None:
        for line, request, outcome in zip(lines, requests, outcomes, strict=False):
            self._line = line
            if isinstance(outcome, LedgerError):
                self.failed += 1
                self._bar.hide()
                warn(*error_line(outcome, f"{self._place} {line}"))
                continue
            operation = named(request["op"])
            self._applied[operation.op] += 1
            self._replayed += vars(outcome).get("replayed", False)
            self._position = max(self._position, outcome.position)

            # Not isinstance, which is slow on a pydantic class.
            if self._each or Write not in operation.__mro__ or ErasureResult in type(outcome).__mro__:
                self._bar.hide()
                say(Styled(f"line {line}: {operation.op} {request['scope']}", "bold"))
                show(operation.op, outcome.model_dump(), request)
                say()

    def finish(self, *, stopped: bool) -> None:
        self._bar.hide()
        summary = f"Applied {counted(self._applied.total(), 'operation')}"
        if self._position:
            summary += f", up to position {self._position}"
        if self._replayed:
            summary += f"; {self._replayed:,} had been applied before, and changed nothing"
        if self.failed:
            summary += (
                f"; stopped at line {self._line} (--keep-going goes on)" if stopped else f"; {self.failed:,} failed"
            )
        say(summary, ".")
        if len(self._applied) > 1:
            width = len(f"{max(self._applied.values()):,}")
            grid([(f"{count:>{width},}", op) for op, count in self._applied.most_common()], indent=2)

    def interrupted(self) -> None:
        self._bar.hide()
        if self._line:
            warn(f"Interrupted. The input was run as far as line {self._line}, and perhaps one commit further.")
