"""The two orders in which memories are listed: up through a scope's ancestors, and down through its subtree."""

from ledger.domain.scopes import ROOT, lineage, pseudonym_lineage
from ledger.engine.call import Call
from ledger.engine.operation import HistoricalRead
from ledger.engine.paging import Listing
from ledger.operations.views import MemoryPage, views
from projections import names, visibility
from projections.visibility import Filter


class MemoryListing(Listing, HistoricalRead):
    def upward_page(self, call: Call, own: Filter, inherited: Filter) -> MemoryPage:
        """Nearest scope first, then by id."""
        scopes = pseudonym_lineage(call.scope)
        height, after_id = self.resume(0, "")
        wanted = [(scope, own if scope == call.scope else inherited) for scope in scopes[height:]]
        found = visibility.inherited(call.sql, wanted, after_id, self.limit + 1, call.as_of)
        rows, cursor = self.cut(found, lambda row: (scopes.index(row.scope), row.id))
        return MemoryPage(position=call.position, items=views(call, rows), next_cursor=cursor)

    def downward_page(self, call: Call, wanted: Filter, *, subtree: bool) -> MemoryPage:
        """By scope, then id. The scope itself comes first, even the root."""
        path, after_id = self.resume(call.path, "")
        if path != call.path and not (subtree and path.count("/") < 16 and call.path in lineage(path)):
            raise self.foreign_cursor()
        below = (call.scope, "" if path == ROOT else path) if subtree else None
        start = call.services.pseudonyms.scope(path)
        found = visibility.owned(call.sql, start, wanted, after_id, self.limit + 1, call.as_of, below)
        rows, cursor = self.cut(found, lambda row: (names.scope_names(call.sql, [row.scope])[row.scope], row.id))
        return MemoryPage(position=call.position, items=views(call, rows), next_cursor=cursor)
