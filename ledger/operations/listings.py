"""The two orders in which memories are listed: up through a scope's ancestors, and down through its subtree."""

from ledger.domain.scopes import MAX_DEPTH, ROOT, lineage, pseudonym_lineage
from ledger.engine.call import Call
from ledger.engine.operation import HistoricalRead
from ledger.engine.paging import Listing
from ledger.operations.views import MemoryPage, views
from projections import names, visibility
from projections.visibility import Filter


def resume_in_subtree(listing: Listing, call: Call, *, subtree: bool = True) -> tuple[str, str]:
    """Return the path and the id after which a listing by scope and id goes on. The path lies within the listing."""
    path, after_id = listing.resume(call.path, "")
    if path != call.path and not (subtree and path.count("/") < MAX_DEPTH and call.path in lineage(path)):
        raise listing.foreign_cursor()
    return path, after_id


class MemoryListing(Listing, HistoricalRead):
    def upward_page(self, call: Call, own: Filter, inherited: Filter) -> MemoryPage:
        """List the memories of the scope and its ancestors: nearest scope first, then by id."""
        scopes = pseudonym_lineage(call.scope)
        height, after_id = self.resume(0, "")
        wanted = [(scope, own if scope == call.scope else inherited) for scope in scopes[height:]]
        found = visibility.inherited(call.sql, wanted, after_id, self.limit + 1, call.as_of)
        rows, cursor = self.cut(found, lambda row: (scopes.index(row.scope), row.id))
        return MemoryPage(position=call.position, items=views(call, rows), next_cursor=cursor)

    def downward_page(self, call: Call, wanted: Filter, *, subtree: bool) -> MemoryPage:
        """List the memories of the scope, and perhaps its subtree, by scope and id. The scope itself comes first."""
        path, after_id = resume_in_subtree(self, call, subtree=subtree)
        below = (call.scope, "" if path == ROOT else path) if subtree else None
        start = call.services.pseudonyms.scope(path)
        found = visibility.owned(call.sql, start, wanted, after_id, self.limit + 1, call.as_of, below)
        rows, cursor = self.cut(found, lambda row: (names.scope_names(call.sql, [row.scope])[row.scope], row.id))
        return MemoryPage(position=call.position, items=views(call, rows), next_cursor=cursor)
