"""Reads a Letta agent file (.af). An agent's blocks and messages go to SCOPE/AGENT.

Only named fields are read, so that no secret is, and a secret that a block or message repeats is masked.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from ledger.domain.errors import Invalid, first_fault
from ledger.maintenance.decoding import Unreadable, decode
from ledger.maintenance.importing.source import Json, Row, Source, converted, memory, message, text_at

_SECRET_FIELDS = {"secrets", "tool_exec_environment_variables", "token", "custom_headers", "env"}
# A shorter value, such as "true", would mask ordinary words.
_SHORTEST_SECRET = 8


class _Agent(BaseModel):
    id: str | None = None
    name: str | None = None
    block_ids: list[str] | None = None
    blocks: list[Any] | None = Field(default=None, validation_alias=AliasChoices("core_memory", "memory_blocks"))
    messages: list[Any] | None = None


class _File(BaseModel):
    agents: list[_Agent]
    blocks: list[Json] | None = None


def read(source: Source) -> Iterator[Row]:
    document = _document(source)
    try:
        # The first version of the format is one agent.
        file = _File.model_validate({"agents": [document]} if "core_memory" in document else document)
    except ValidationError as error:
        raise Invalid(f"{source.location} is not an agent file: {first_fault(error)}", "source") from None
    reader = _Reader(source, sorted(set(_secrets(document)), key=len, reverse=True))
    blocks = {str(block.get("id")): (f"blocks[{index}]", block) for index, block in enumerate(file.blocks or [])}
    names = Counter(agent.name for agent in file.agents)
    for index, agent in enumerate(file.agents):
        place, own_id = f"agents[{index}]", agent.id or f"agent-{index}"
        name = agent.name if names[agent.name] == 1 else f"{agent.name or 'agent'} ({own_id})"
        own = [(f"{place}.memory_blocks[{at}]", block) for at, block in enumerate(agent.blocks or [])]
        # A shared block is copied to each of its agents, because a common parent would show it to the others too.
        own += [
            blocks.get(id) or (place, Invalid(f"the file has no {id!r:.80}", "block_ids"))
            for id in agent.block_ids or []
        ]
        yield from reader.blocks(name or own_id, own)
        yield from reader.messages(name or own_id, place, agent.messages or [])
        source.progress(index + 1, len(file.agents))
    attached = {id for agent in file.agents for id in agent.block_ids or []}
    for id in sorted(blocks.keys() - attached):
        yield from reader.blocks(f"unattached ({id})", [blocks[id]])


def _document(source: Source) -> Json:
    try:
        document = decode(source.path.read_bytes().removeprefix(b"\xef\xbb\xbf"))
        if isinstance(document, str):
            document = decode(document)
    except Unreadable as error:
        raise Invalid(f"{source.location}, line {error.lines_in + 1}: {error}", "source") from None
    if not isinstance(document, dict):
        raise Invalid(f"{source.location} is not an agent file: it holds no JSON object", "source")
    return document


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

    def blocks(self, agent: str, blocks: list[tuple[str, Any]]) -> Iterator[Row]:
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

    def messages(self, agent: str, place: str, messages: list[Any]) -> Iterator[Row]:
        copies: Counter[object] = Counter()

        def convert(item: Json) -> Json | None:
            if not (text := "\n".join(_message_parts(item))).strip():
                return None
            said = text_at(item, "role"), self._masked(text), self._source.time(item.get("created_at"), "created_at")
            # Each export numbers its messages anew, so their ids do not identify them.
            copies[said] += 1
            return message(self._source.below(agent), copies[said], *said)

        return converted(((f"{place}.messages[{index}]", item) for index, item in enumerate(messages)), convert)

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
