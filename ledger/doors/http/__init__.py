"""The ledger over HTTP. It needs the `server` extra."""

from ledger.doors.http.app import create_app

__all__ = ["create_app"]
