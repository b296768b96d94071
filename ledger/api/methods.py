"""Every method that `Ledger` and `AsyncLedger` have in common."""

from ledger.api.embedding import EmbeddingMethods
from ledger.api.feed import FeedMethods
from ledger.api.importing import ImportMethods
from ledger.api.integrity import IntegrityMethods
from ledger.api.tokens import TokenMethods
from ledger.api.upkeep import UpkeepMethods
from ledger.operations.catalogue import Catalogue


class Methods(Catalogue, UpkeepMethods, FeedMethods, IntegrityMethods, EmbeddingMethods, ImportMethods, TokenMethods):
    pass
