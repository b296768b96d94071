"""The ledger over HTTP. It needs the `server` extra."""

from ledger.doors.http.app import create_app, host_many
from ledger.doors.http.settings import Settings

__all__ = ["Settings", "create_app", "host_many"]
