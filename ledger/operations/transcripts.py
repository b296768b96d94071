"""A scope's conversation."""

from collections.abc import Sequence

from pydantic import Field

from ledger.domain.decision import Decision, present
from ledger.domain.events.memories import MessageAppended
from ledger.domain.fields import Text, Time
from ledger.engine.call import Call
from ledger.engine.keyed import KeyedWrite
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
    occurred_at: Time | None = Field(default=None, description="When they said it, if that was earlier.")

    def subjects(self, call: Call) -> Sequence[tuple[str, str]]:
        return ()

    def decide(self, call: Call) -> Decision:
        decision = call.decision()
        decision.add(
            MessageAppended, {}, {"role": self.role, "text": self.text, **present(occurred_at=self.occurred_at)}
        )
        return decision


class Message(Model):
    role: str
    text: str
    position: int
    time: str = Field(description="When it was appended.")
    occurred_at: str | None = None


class MessagePage(Page):
    items: list[Message]


class Transcript(Listing, HistoricalRead):
    """List this exact scope's messages, oldest first."""

    example = {"scope": "acme/alice/chat-7"}

    def read(self, call: Call) -> MessagePage:
        (after,) = self.resume(0)
        found = transcripts.positions(call.sql, call.scope, after, call.position, self.limit + 1)
        positions, cursor = self.cut(found, lambda position: [position])
        events = reading.events_at(call.sql, positions).values()
        items = [Message(position=event["position"], time=event["time"], **event["content"]) for event in events]
        return MessagePage(position=call.position, items=items, next_cursor=cursor)


class TranscriptMethods:
    append_transcript = method(AppendTranscript)
    transcript = method(Transcript)
