"""Processes forked from this one, which start with everything already imported."""

import multiprocessing
import os
import sys
import tempfile
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple, Self

from ledger.doors.cli.dispatch import run
from scripts.fault_scenarios.harness import Broken, require

FORK = multiprocessing.get_context("fork")
PATIENCE_SECONDS = 300


class Child:
    """Runs `work(tell)` in a process of its own. Whatever it tells can be heard, even once it is dead."""

    def __init__(self, work: Callable[[Callable[[Any], None]], object]) -> None:
        self._hearing, telling = FORK.Pipe(duplex=False)
        self._process = FORK.Process(target=self._run, args=(work, telling.send))
        self._process.start()
        telling.close()

    @staticmethod
    def _run(work: Callable[..., object], tell: Callable[[Any], None]) -> None:
        try:
            tell(work(tell))
        except BaseException:
            tell(Broken(f"in a child process:\n{traceback.format_exc()}"))

    def hear(self) -> Any:
        require(self._hearing.poll(PATIENCE_SECONDS), "a child process hangs")
        if isinstance(message := self._hearing.recv(), Broken):
            raise message
        return message

    def kill(self) -> list[Any]:
        """Sends SIGKILL, and returns what was told but not yet heard."""
        self._process.kill()
        self._process.join()
        unheard = []
        with suppress(EOFError):
            while True:
                unheard.append(self.hear())
        return unheard

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._process.kill()
        self._process.join()
        self._hearing.close()


def in_child(work: Callable[[], Any]) -> Any:
    with Child(lambda tell: work()) as child:
        return child.hear()


def together(works: Sequence[Callable[[], Any]]) -> list[Any]:
    """Runs each in its own process, all from the same instant, and returns their results."""
    start = FORK.Barrier(len(works))
    with ExitStack() as stack:
        children = [stack.enter_context(Child(lambda tell, work=work: (start.wait(), work())[1])) for work in works]
        return [child.hear() for child in children]


class Ran(NamedTuple):
    status: int
    output: str
    errors: str


def command(*arguments: object, prepare: Callable[[], object] = lambda: None) -> Ran:
    """Runs `memory-ledger` in a child. An exception that would have been a traceback raises `Broken`."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:

        def work() -> int:
            os.dup2(output.fileno(), 1)
            os.dup2(errors.fileno(), 2)
            sys.stdout, sys.stderr = os.fdopen(1, "w", closefd=False), os.fdopen(2, "w", 1, closefd=False)
            prepare()
            return run([str(argument) for argument in arguments])

        status = in_child(work)
        output.seek(0)
        errors.seek(0)
        return Ran(status, output.read(), errors.read())


def refused_command(words: str, *arguments: object) -> None:
    """The command must exit with 1, and say why in one line that holds these words."""
    ran = command(*arguments)
    require(ran.status == 1 and words in ran.errors and ran.errors.count("\n") == 1, f"{arguments} gave {ran}")
