"""The same form as `forget`."""

from ledger.doors.cli.renderings.forget import render

__all__ = ["render"]
