"""As `forget`."""

from ledger.doors.cli.renderings.forget import render

__all__ = ["render"]
