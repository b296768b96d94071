"""Reads a Letta agent file (.af). An agent's blocks and messages go to SCOPE/AGENT.

Only named fields are read, so that no secret is, and a secret that a block or message repeats is masked.
"""

from codecs import BOM_UTF8
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from io import BufferedReader, BytesIO
from typing import Any

from pydantic import BaseModel, ValidationError

from ledger.domain.errors import Invalid, field_path, first_fault
from ledger.maintenance.decoding import TooLarge, Unreadable, decode
from ledger.maintenance.importing.source import Json, Place, Row, Source, converted, digest, memory, message, text_at
from ledger.maintenance.json_stream import JsonStream

Placed = tuple[Place, Any]
Path = tuple[Any, ...]

_SECRET_FIELDS = {"secrets", "tool_exec_environment_variables", "token", "custom_headers", "env"}
# A shorter value, such as "true", would mask ordinary words.
_SHORTEST_SECRET = 8
_OWN_BLOCKS = ("core_memory", "memory_blocks")
_LISTS = ("agents", "blocks", *_OWN_BLOCKS, "messages", "files", "tools")


class _Names(BaseModel):
    id: str | None = None
    name: str | None = None
    block_ids: list[str] | None = None


@dataclass
class _Agent:
    place: Place = ""
    names: Json = field(default_factory=dict)
    blocks: list[Placed] = field(default_factory=list)


def read(source: Source) -> Iterator[Row]:
    """Read the file twice: for its secrets, agents and blocks, and then for the messages, which may be many."""
    agents, blocks, secrets = _outline(source)
    try:
        names = {owner: _Names.model_validate(agent.names) for owner, agent in agents.items()}
    except ValidationError as error:
        raise Invalid(f"{source.location} is not an agent file: {first_fault(error)}", "source") from None
    reader, segments = _Reader(source, secrets), _segments(names)
    for owner, agent in agents.items():
        # A shared block is copied to each of its agents, because a common parent would show it to the others too.
        shared = [
            blocks.get(id) or (agent.place, Invalid(f"the file has no {id!r:.80}", "block_ids"))
            for id in names[owner].block_ids or []
        ]
        yield from reader.blocks(segments[owner], agent.blocks + shared)
    for id in sorted(blocks.keys() - {id for each in names.values() for id in each.block_ids or []}):
        yield from reader.blocks(f"unattached ({id})", [blocks[id]])
    for line, path, value in _values(source, shows_progress=True):
        if path[-2:-1] == ("messages",) and path[:-2] in segments:
            yield from reader.message(segments[path[:-2]], (_place(line, path), value))


def _outline(source: Source) -> tuple[dict[Path, _Agent], dict[str, Placed], list[str]]:
    """Return the agents by their paths, the shared blocks by id, and the secrets, longest first."""
    agents, blocks, secrets = defaultdict[Path, _Agent](_Agent), dict[str, Placed](), set[str]()
    for line, path, value in _values(source):
        owner, (key, *index) = (path[:2], path[2:]) if path[2:] and path[0] == "agents" else ((), path or ("",))
        # Any other fault may hide a secret, so nothing is imported.
        if isinstance(value, Invalid) and not (isinstance(value, TooLarge) and key in ("messages", "files")):
            raise Invalid(f"{source.location}, line {line}: {value}", "source")
        if key in _LISTS and ((value is not None and not index) or key == "agents"):
            raise Invalid(
                f"{source.location}, line {line}: {_place(line, path)[1]} is not as in an agent file", "source"
            )
        secrets.update(_secrets({key: value}))
        agent = agents[owner]
        if key in _Names.model_fields:
            agent.names[key] = value
            agent.place = _place(line, owner) if key == "block_ids" else agent.place
        elif key in _OWN_BLOCKS and index:
            agent.blocks.append((_place(line, path), value))
        elif key == "blocks" and index and not owner:
            blocks[str(value.get("id") if isinstance(value, dict) else path)] = _place(line, path), value
    # The first version of the format is one agent, with its fields at the top.
    top = agents.pop((), _Agent())
    if not (agents or blocks or top.blocks or top.names.get("name")):
        raise Invalid(f"{source.location} is not an agent file: it holds no agent", "source")
    return agents or ({} if blocks else {(): top}), blocks, sorted(secrets, key=len, reverse=True)


def _values(source: Source, *, shows_progress: bool = False) -> Iterator[tuple[int, Path, Any]]:
    with source.path.open("rb") as file:
        size, values = source.path.stat().st_size, JsonStream(_unquoted(source, file), also=_LISTS)
        for item in values.members("agents"):
            if item:
                yield item[0], tuple(values.path), item[1]
            elif shows_progress:
                source.progress(values.consumed, size)


def _unquoted(source: Source, file: BufferedReader) -> BufferedReader | BytesIO:
    """Some exports are one JSON string that holds the file. That has to be read whole."""
    if not file.peek().removeprefix(BOM_UTF8).lstrip().startswith(b'"'):
        return file
    try:
        return BytesIO(decode(file.read().removeprefix(BOM_UTF8)).encode(errors="backslashreplace"))
    except Unreadable as error:
        raise Invalid(f"{source.location}, line {error.lines_in + 1}: {error}", "source") from None


def _place(line: int, path: Path) -> tuple[int, str]:
    return line, field_path(path)


def _segments(agents: dict[Path, _Names]) -> dict[Path, str]:
    """Return the name of each agent's scope. Agents that share a name are told apart by their ids."""
    uses, segments = Counter(agent.name for agent in agents.values()), {}
    for owner, agent in agents.items():
        id = agent.id or f"agent-{owner[1] if owner else 0}"
        segments[owner] = (agent.name or id) if uses[agent.name] == 1 else f"{agent.name or 'agent'} ({id})"
    return segments


def _secrets(document: Json) -> Iterator[str]:
    pending: list[tuple[Any, bool]] = [(document, False)]
    while pending:
        value, secret = pending.pop()
        if isinstance(value, dict) and secret and {"key", "value"} <= value.keys():
            pending.append((value["value"], True))
        elif isinstance(value, dict):
            pending += [(inner, secret or name in _SECRET_FIELDS) for name, inner in value.items() if name != "tools"]
        elif isinstance(value, list):
            pending += [(inner, secret) for inner in value]
        elif secret and isinstance(value, str) and len(value) >= _SHORTEST_SECRET:
            yield value


class _Reader:
    def __init__(self, source: Source, secrets: list[str]) -> None:
        self._source = source
        self._secrets = secrets
        self._copies: Counter[str] = Counter()

    def blocks(self, agent: str, blocks: list[Placed]) -> Iterator[Row]:
        def convert(block: Json) -> Json | None:
            if not (text := text_at(block, "value") or "").strip():
                return None
            own = block.get("metadata") or block.get("metadata_")
            metadata = {name: block[name] for name in ("description", "read_only") if block.get(name)}
            return memory(
                self._source.below(agent),
                text_at(block, "label") or text_at(block, "id"),
                self._masked(text),
                self._masked(metadata | (own if isinstance(own, dict) else {})),
                origin="letta",
                # Letta keeps a block in every prompt, as `context` does this bucket.
                bucket="user",
                occurred_at=self._source.time(block.get("created_at"), "created_at"),
            )

        return converted(blocks, convert)

    def message(self, agent: str, placed: Placed) -> Iterator[Row]:
        def convert(item: Json) -> Json | None:
            if not (text := "\n".join(_message_parts(item))).strip():
                return None
            said = text_at(item, "role"), self._masked(text), self._source.time(item.get("created_at"), "created_at")
            # Each export numbers its messages anew, so their ids do not identify them.
            self._copies[same := digest(agent, *said)] += 1
            return message(self._source.below(agent), self._copies[same], *said)

        return converted([placed], convert)

    def _masked(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {name: self._masked(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [self._masked(inner) for inner in value]
        for secret in self._secrets if isinstance(value, str) else ():
            value = value.replace(secret, "[secret]")
        return value


def _message_parts(item: Json) -> Iterator[str]:
    content = item.get("content")
    for part in content if isinstance(content, list) else [content]:
        if isinstance(text := part.get("text") if isinstance(part, dict) else part, str):
            yield text
    calls = item.get("tool_calls")
    for call in calls if isinstance(calls, list) else []:
        if isinstance(call, dict) and isinstance(function := call.get("function"), dict):
            yield _call_text(function.get("name"), str(function.get("arguments") or ""))


def _call_text(name: object, arguments: str) -> str:
    """A MemGPT agent's reply is the argument of its `send_message` call."""
    if name == "send_message":
        with suppress(Unreadable, KeyError, TypeError):
            return str(decode(arguments)["message"])
    return f"{name}({arguments})"
