"""A scope's conversation."""

from typing import Any

from pydantic import Field

from ledger.domain.events import Event
from ledger.domain.events.memories import MessageAppended
from ledger.domain.fields import Text
from ledger.engine.call import Call, WriteCall
from ledger.engine.keyed import KeyedResult, KeyedWrite
from ledger.engine.methods import method
from ledger.engine.operation import HistoricalRead, Model
from ledger.engine.paging import Listing, Page
from ledger.log import reading
from projections import transcripts


class AppendTranscript(KeyedWrite):
    """Add a message to the scope's transcript."""

    at_root = False
    example = {"scope": "acme/alice/chat-7", "role": "user", "text": "Which train should I take?"}

    role: Text = Field(description="Who spoke, such as user or assistant.")
    text: Text = Field(description="What they said.")

    def decide(self, call: WriteCall) -> dict[str, Any]:
        call.name_scope()
        call.record(MessageAppended, content={"role": self.role, "text": self.text})
        return {}

    def answer(self, call: WriteCall, events: list[Event], outcome: dict[str, Any]) -> KeyedResult:
        return KeyedResult(position=events[-1]["position"])


class Message(Model):
    role: str
    text: str
    position: int


class MessagePage(Page):
    items: list[Message]


class Transcript(Listing, HistoricalRead):
    """List this exact scope's messages, oldest first."""

    example = {"scope": "acme/alice/chat-7"}

    def run(self, call: Call) -> MessagePage:
        (after,) = self.resume(0)
        found = transcripts.positions(call.sql, call.scope, after, call.position, self.limit + 1)
        positions, cursor = self.cut(found, lambda position: [position])
        content = reading.content_at(call.sql, positions)
        items = [Message(position=position, **content[position]) for position in positions]
        return MessagePage(position=call.position, items=items, next_cursor=cursor)


class TranscriptMethods:
    append_transcript = method(AppendTranscript)
    transcript = method(Transcript)
