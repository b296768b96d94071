"""`decode` now lives in `ledger.maintenance.decoding`, where the importers can use it too."""

from ledger.maintenance.decoding import Unreadable, decode, too_large

__all__ = ["Unreadable", "decode", "too_large"]
