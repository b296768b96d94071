"""The commands of Anthropic's memory tool, for the blocking client and the awaited one."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from typing import Any

from anthropic.lib.tools import BetaAbstractMemoryTool, BetaAsyncAbstractMemoryTool, ToolError
from anthropic.types import beta
from pydantic import BaseModel, ValidationError

from ledger.domain.errors import Conflict, Invalid, LedgerError, NotFound, first_fault
from ledger.doors.anthropic.files import FOLDER, ORIGIN, Files, checked_path, content_of
from ledger.doors.handles import AnyLedger, for_model, labelled, new_run
from ledger.doors.tools.arguments import read_arguments
from ledger.doors.tools.schemas import arguments_schema
from ledger.operations.views import MemoryView

View = beta.BetaMemoryTool20250818ViewCommand
Create = beta.BetaMemoryTool20250818CreateCommand
Replace = beta.BetaMemoryTool20250818StrReplaceCommand
Insert = beta.BetaMemoryTool20250818InsertCommand
Delete = beta.BetaMemoryTool20250818DeleteCommand
Rename = beta.BetaMemoryTool20250818RenameCommand

_COMMANDS: dict[str, type[BaseModel]] = {
    "view": View,
    "create": Create,
    "str_replace": Replace,
    "insert": Insert,
    "delete": Delete,
    "rename": Rename,
}
_LISTED_DEPTH = 2
_LINES_AROUND_AN_EDIT = 2


class LedgerMemoryTool(BetaAbstractMemoryTool):
    """Claude's memory folder, as memories of `scope`. Every edit is a revision, which a steward can revert.

        client.beta.messages.tool_runner(tools=[LedgerMemoryTool(ledger, "acme/alice")], ...)

    `delete` retires a file, or with `allow_erase` erases it. Make one tool for each conversation: it is one run.
    """

    def __init__(
        self,
        ledger: AnyLedger,
        scope: str,
        *,
        allow_erase: bool = False,
        cache_control: beta.BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        handle = labelled(for_model(ledger, scope), new_run(ORIGIN))
        self.run = handle.caller.run
        self._files = Files(handle, allow_erase)

    def call(self, input: object) -> Any:
        """Check the model's input and run its command. A refusal goes back to the model as a tool error."""
        try:
            command, ignored = _parse(input)
            answer = self.execute(command)
        except LedgerError as error:
            raise ToolError(f"{error.code}: {error}") from error
        return f"{answer}\nThese are not fields, and were ignored: {ignored}" if ignored else answer

    def view(self, command: View) -> str:
        path = checked_path(command.path)
        if file := self._files.find(path, receipt=True):
            lines = content_of(file).split("\n")
            first, last = _line_range(command.view_range, len(lines))
            return f"Content of {path}, with line numbers:\n{_numbered(lines, first, last)}"
        if not (files := self._files.under(path)) and path != FOLDER:
            raise NotFound(f"{path} does not exist")
        return f"Files and folders in {path}, {_LISTED_DEPTH} levels deep:\n{_listing(path, files)}"

    def create(self, command: Create) -> str:
        self._files.create(path := checked_path(command.path), command.file_text)
        return f"Created {path}."

    def str_replace(self, command: Replace) -> str:
        file = self._file(command.path, receipt=True)
        content = content_of(file)
        if (count := content.count(command.old_str)) != 1:
            raise Conflict(
                f"must occur exactly once in {file.id}, and occurs {count} times; nothing changed", "old_str"
            )
        edited = content.replace(command.old_str, command.new_str)
        done = self._edit(file, edited)
        line = content.count("\n", 0, content.index(command.old_str)) + 1
        first, last = max(line - _LINES_AROUND_AN_EDIT, 1), line + command.new_str.count("\n") + _LINES_AROUND_AN_EDIT
        return f"{done} It now reads:\n" + _numbered(edited.split("\n"), first, last)

    def insert(self, command: Insert) -> str:
        file = self._file(command.path)
        content = content_of(file)
        lines = content.removesuffix("\n").split("\n") if content else []
        if not 0 <= command.insert_line <= len(lines):
            raise Invalid(f"should be from 0 to {len(lines)}", "insert_line")
        lines.insert(command.insert_line, command.insert_text.removesuffix("\n"))
        return self._edit(file, "\n".join(lines) + "\n")

    def delete(self, command: Delete) -> str:
        if (path := checked_path(command.path)) == FOLDER:
            raise Invalid(f"{FOLDER} itself cannot be deleted; delete what it holds", "path")
        self._files.remove(path)
        return f"Deleted {path}."

    def rename(self, command: Rename) -> str:
        old, new = checked_path(command.old_path), checked_path(command.new_path)
        self._files.move(old, new)
        return f"Renamed {old} to {new}."

    def clear_all_memory(self) -> str:
        """Delete every file, as the `delete` command would."""
        self._files.remove(FOLDER)
        return "Deleted every file."

    def _edit(self, file: MemoryView, content: str) -> str:
        hidden = self._files.edit(file, content) == "draft"
        return f"Edited {file.id}." + (" It is a procedure, so it is hidden while it awaits review." if hidden else "")

    def _file(self, path: str, *, receipt: bool = False) -> MemoryView:
        if file := self._files.find(checked_path(path), receipt=receipt):
            return file
        raise NotFound(f"there is no file {path}")


class AsyncLedgerMemoryTool(BetaAsyncAbstractMemoryTool):
    """`LedgerMemoryTool` for `AsyncAnthropic`. It takes the same arguments, and runs each command in a thread."""

    def __init__(
        self,
        ledger: AnyLedger,
        scope: str,
        *,
        allow_erase: bool = False,
        cache_control: beta.BetaCacheControlEphemeralParam | None = None,
    ) -> None:
        super().__init__(cache_control=cache_control)
        self._tool = LedgerMemoryTool(ledger, scope, allow_erase=allow_erase)
        self.run = self._tool.run

    async def call(self, input: object) -> Any:
        return await asyncio.to_thread(self._tool.call, input)

    async def clear_all_memory(self) -> str:
        return await asyncio.to_thread(self._tool.clear_all_memory)

    async def _execute(self, command: Any) -> Any:
        return await asyncio.to_thread(self._tool.execute, command)

    view = create = str_replace = insert = delete = rename = _execute


def _parse(input: object) -> tuple[Any, list[str]]:
    """Return the command that the input spells, and the keys that it does not take. The SDK checks neither."""
    model = _COMMANDS.get(str(input.get("command"))) if isinstance(input, dict) else None
    if model is None:
        raise Invalid(f"should be one of {', '.join(_COMMANDS)}", "command")
    fields, ignored = read_arguments(input, arguments_schema(model, hidden=(), optional={}))
    try:
        return model.model_validate(fields), ignored
    except ValidationError as error:
        raise first_fault(error) from None


def _line_range(asked: Sequence[int] | None, lines: int) -> tuple[int, int]:
    if not asked:
        return 1, lines
    if len(asked) != 2 or asked[0] > lines or (asked[1] != -1 and asked[1] < max(asked[0], 1)):
        raise Invalid(f"should be a first and a last line, from 1 to {lines}; -1 is the end", "view_range")
    return max(asked[0], 1), lines if asked[1] == -1 else asked[1]


def _numbered(lines: list[str], first: int, last: int) -> str:
    return "\n".join(f"{number:6}\t{line}" for number, line in enumerate(lines[first - 1 : last], first))


def _listing(folder: str, files: list[MemoryView]) -> str:
    """Return a line for each file and folder, with its size in bytes. Names that begin with a period are left out."""
    sizes = Counter({folder: 0})
    for file in files:
        size, steps = len(content_of(file).encode()), file.id[len(folder) + 1 :].split("/")
        sizes[folder] += size
        for depth, step in enumerate(steps[:_LISTED_DEPTH], 1):
            if step.startswith("."):
                break
            sizes["/".join([folder, *steps[:depth]]) + ("/" if depth < len(steps) else "")] += size
    return "\n".join(f"{size}B\t{path}" for path, size in sorted(sizes.items()))
