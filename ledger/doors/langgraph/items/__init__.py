"""The operations behind the LangGraph store, which see memories as the items of a key-value store.

They run where the database is, so that a search over `Ledger.connect` sends only its page. They stay out of the
catalogue, and their rights, history, expiry and erasure are those of any memory.
"""

from ledger.doors.langgraph.items.expiry import EraseExpired, FindExpired
from ledger.doors.langgraph.items.finding import BoundedSearch, GetItems, ListScopes
from ledger.engine.operation import Operation
from ledger.maintenance.importing.langgraph_items import PutItem

_SERVED: list[type[Operation]] = [PutItem, GetItems, BoundedSearch, ListScopes, FindExpired, EraseExpired]
OPERATIONS = {operation.op: operation for operation in _SERVED}
