"""The error for a door whose framework is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing_extra(extra: str, error: type[Exception] = ImportError) -> Iterator[None]:
    """Turn a failed import into one that gives the command to install the extra."""
    try:
        yield
    except ModuleNotFoundError as missing:
        raise error(f"this needs {missing.name}: pip install 'memory-ledger[{extra}]'") from missing
