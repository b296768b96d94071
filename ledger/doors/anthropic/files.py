"""A folder of text files, kept as the memories of one scope. A file's path is its memory's id."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any
from unicodedata import normalize

from ledger.api.ledger import Ledger
from ledger.api.paging import every_item
from ledger.domain.errors import Conflict, Invalid, NotFound
from ledger.doors.handles import apply_all
from ledger.operations.views import MemoryView

ORIGIN = "anthropic"
FOLDER = "/memories"

# A memory's text cannot be blank, so a blank file has this text, and its content in the metadata.
_BLANK = "(blank file)"
_KEPT_BY_A_MOVE = {"bucket", "layer", "salience", "occurred_at", "expires_at", "derived_from"}
# The files usually end within the first page, and the rest of that page is read in vain.
_PAGE = 100
_VISIBLE = ("published", "approved")


def checked_path(path: str) -> str:
    """Return the path without empty or `.` steps. Raises Invalid for one outside the memory folder."""
    steps = [step for step in normalize("NFC", path).split("/") if step not in ("", ".")]
    if not path.startswith("/") or steps[:1] != [FOLDER[1:]] or ".." in steps:
        raise Invalid(f"{path[:200]!r} should be {FOLDER} or a path inside it, without `..`")
    return "/" + "/".join(steps)


def content_of(file: MemoryView) -> str:
    return str(file.metadata.get("blank", _BLANK)) if file.text == _BLANK else file.text


def _fields_for(content: str, metadata: dict[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in metadata.items() if name != "blank"}
    text, blank = (content, {}) if content.strip() else (_BLANK, {"blank": content})
    return {"text": text, "metadata": kept | blank, "origin": ORIGIN}


class Files:
    """Only visible memories are files. Folders are implied by the paths of the files in them."""

    def __init__(self, ledger: Ledger, allow_erase: bool) -> None:
        self._ledger = ledger
        self._scope = ledger.caller.within
        self._allow_erase = allow_erase

    def find(self, path: str, *, receipt: bool = False) -> MemoryView | None:
        """Return the file at a path. Pass `receipt` when the model will be shown its content."""
        memory = self._memory(path, receipt)
        return memory if memory and memory.status in _VISIBLE else None

    def under(self, folder: str) -> list[MemoryView]:
        return [file for file in self._all() if file.id.startswith(f"{folder}/")]

    def create(self, path: str, content: str) -> None:
        self._require_free(path)
        self._apply([self._creation(path, content, {})])

    def edit(self, file: MemoryView, content: str) -> str:
        """Write the file's next revision and return its status, unless another writer's revision came first."""
        fields = _fields_for(content, file.metadata)
        return self._ledger.amend(self._scope, id=file.id, expected_revision=file.revision, **fields).status

    def remove(self, path: str) -> None:
        """Retire a file or all the files of a folder, or erase them where that is allowed."""
        self._apply([self._removal(file) for file in self._at(path)])

    def move(self, old: str, new: str) -> None:
        """Write each file under its new path, superseding the old one in the same operation."""
        files = self._at(old)
        if f"{new}/".startswith(f"{old}/"):
            raise Conflict(f"{old} cannot be moved into itself")
        self._require_free(new)
        moves = [
            self._creation(new + file.id[len(old) :], content_of(file), file.metadata)
            | file.model_dump(include=_KEPT_BY_A_MOVE, exclude_defaults=True)
            | {"supersedes": [file.id]}
            for file in files
        ]
        self._apply(moves + [self._removal(file) for file in files if self._allow_erase])

    def _memory(self, path: str, receipt: bool = False) -> MemoryView | None:
        try:
            return self._ledger.get_record(self._scope, id=path, receipt=receipt).record
        except NotFound:
            return None

    def _all(self) -> Iterator[MemoryView]:
        # Ids are listed in order, and `0` is the character after `/`.
        memories = every_item(self._ledger.inventory_page, self._scope, limit=_PAGE)
        listed = takewhile(lambda memory: memory.id < f"{FOLDER}0", memories)
        return (memory for memory in listed if memory.status in _VISIBLE)

    def _at(self, path: str) -> list[MemoryView]:
        files = [file] if (file := self.find(path)) else self.under(path)
        if not files and path != FOLDER:
            raise NotFound(f"{path} does not exist")
        return files

    def _require_free(self, path: str) -> None:
        """Refuse a path that is a file or a folder already, or lies inside a file."""
        if path == FOLDER:
            raise Conflict(f"{FOLDER} is the memory folder; give a path inside it")
        for file in self._all():
            if f"{file.id}/".startswith(f"{path}/"):
                raise Conflict(f"{path} already exists")
            if path.startswith(f"{file.id}/"):
                raise Conflict(f"{file.id} is a file, not a folder")

    def _creation(self, path: str, content: str, metadata: dict[str, Any]) -> dict[str, Any]:
        # The path may have held a file that is now hidden.
        hidden = self._memory(path)
        if hidden and hidden.status in _VISIBLE:
            raise Conflict(f"{path} already exists")
        expected = hidden.revision if hidden else 0
        return {"op": "remember", "id": path, "expected_revision": expected, **_fields_for(content, metadata)}

    def _removal(self, file: MemoryView) -> dict[str, Any]:
        return {"id": file.id} | (
            {"op": "delete_record", "derived": "withhold"} if self._allow_erase else {"op": "retire"}
        )

    def _apply(self, requests: list[dict[str, Any]]) -> None:
        apply_all(self._ledger, [request | {"scope": self._scope} for request in requests])
