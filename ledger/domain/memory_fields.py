"""The fields that a caller gives a memory. Every write that takes them gets them from here."""

from typing import TYPE_CHECKING, Annotated, Any, cast

from pydantic import BaseModel, ConfigDict, Field, create_model

from ledger.domain.events.memories import MemoryContent
from ledger.domain.fields import AnyText, Bucket, Layer, MemoryId, Metadata, Salience, Text, Time
from ledger.domain.shapes import Items, Source

MAX_SOURCES = 100

Sources = Annotated[Items[Source], Field(min_length=1, max_length=MAX_SOURCES)]


class MemoryFields(BaseModel):
    """One memory to write."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    text: Text = Field(description="What to remember; it comes back exactly as given.")
    id: MemoryId | None = Field(
        default=None, description="Generated if absent. Writing an id again makes its next revision."
    )
    bucket: Bucket = Field(default="learned", description="`user` if a person asked to keep it.")
    layer: Layer = Field(
        default="semantic", description="A `procedural` memory is a draft until a steward approves it."
    )
    salience: Salience = Field(default=0.5, description="How much it matters, from 0 to 1.")
    origin: AnyText | None = Field(default=None, description="A label for what produced it.")
    metadata: Metadata = Field(default_factory=dict, description="A JSON object of at most 64 KiB.")
    occurred_at: Time | None = Field(default=None, description="When it was said or happened.")
    expires_at: Time | None = Field(default=None, description="From this time on it is `expired`, and hidden.")
    derived_from: Sources | None = Field(
        default=None,
        description="Its sources, each {id, scope?, revision?}. While one is hidden or changed, it is `stale`.",
    )


if TYPE_CHECKING:
    MemoryChanges = MemoryFields
else:
    # The same fields, each absent by default.
    MemoryChanges = create_model(
        "MemoryChanges",
        __config__=MemoryFields.model_config,
        **{
            name: (field.rebuild_annotation() | None, Field(default=None, description=field.description))
            for name, field in MemoryFields.model_fields.items()
        },
    )

# The rest are facts. Content always has the fields of the first group, and the others only when they are set.
_ALWAYS = ("id", "text", "salience", "origin", "metadata")
_WHEN_SET = [name for name in MemoryFields.model_fields if name not in (*_ALWAYS, "bucket", "layer", "derived_from")]
CONTENT_FIELDS = (*_ALWAYS, *_WHEN_SET)


def content_of(fields: dict[str, Any], id: str) -> MemoryContent:
    content = {
        "id": id,
        "text": fields["text"],
        "salience": fields["salience"],
        "origin": fields["origin"],
        "metadata": fields["metadata"],
    }
    for name in _WHEN_SET:
        if fields.get(name) is not None:
            content[name] = fields[name]
    return cast(MemoryContent, content)
