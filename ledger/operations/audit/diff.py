"""What changed in a subtree between two moments."""

from itertools import chain

from pydantic import Field

from ledger.domain.fields import Moment
from ledger.domain.scopes import ROOT
from ledger.engine.call import Call
from ledger.engine.operation import Model
from ledger.engine.paging import Listing, Page
from ledger.operations.listings import resume_in_subtree
from ledger.operations.views import MemoryView, views
from projections import memories
from projections.changes import Changes
from projections.memories import MemoryRow


class Change(Model):
    scope: str
    id: str
    before: MemoryView | None = Field(description="Null if it did not exist at `from`.")
    after: MemoryView | None = Field(description="Null if it did not exist at `to`, which is then the earlier.")


class ChangePage(Page):
    items: list[Change]


class Diff(Listing):
    """List the memories here and below whose revision or status differs between two moments."""

    needs = "steward"
    example = {"scope": "acme", "from": "2026-03-01T00:00:00Z"}

    from_: Moment = Field(
        validation_alias="from", serialization_alias="from", description="A position or an RFC 3339 time."
    )
    to: Moment | None = Field(default=None, description="A position or an RFC 3339 time. By default, now.")

    def read(self, call: Call) -> ChangePage:
        end = (call.head, call.now)
        start = call.travel(self.from_, "from")
        end = end if self.to is None else call.travel(self.to, "to")
        earlier, later = sorted((start, end))
        page, cursor = self.cut(self._changed(call, earlier, later), lambda found: (found[0], found[1].id))
        rows = [row for _, row in page]
        call.as_of, call.now = earlier
        old_rows = memories.by_streams(call.sql, [row.stream for row in rows], call.as_of)
        old = {view.stream: view for view in views(call, list(old_rows.values()))}
        call.as_of, call.now = later
        items = []
        for new in views(call, rows):
            before, after = (old.get(new.stream), new) if start < end else (new, old.get(new.stream))
            items.append(Change(scope=new.scope, id=new.id, before=before, after=after))
        return ChangePage(position=end[0], items=items, next_cursor=cursor)

    def _changed(self, call: Call, earlier: tuple[int, int], later: tuple[int, int]) -> list[tuple[str, MemoryRow]]:
        """Find one more changed memory than a page holds, each with its scope's path. The call's scope comes first."""
        path, after_id = resume_in_subtree(self, call)
        changes = Changes(call.sql, earlier, later, call.head)
        below = changes.scopes_below(call.scope, "" if path == ROOT else path)
        found: list[tuple[str, MemoryRow]] = []
        for scope, name in chain([(call.services.pseudonyms.scope(path), path)], below):
            found += [(name, row) for row in changes.within(scope, after_id, self.limit + 1 - len(found))]
            if len(found) > self.limit:
                break
            after_id = ""
        return found
