"""Array types and small array routines that the index shares."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Array = NDArray[Any]


def spans(starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Return every integer of each half-open range, and which range it is from."""
    sizes = ends - starts
    which = np.arange(len(sizes)).repeat(sizes)
    return np.arange(len(which)) + (ends - sizes.cumsum())[which], which


def locate(ordered: Array, values: Array) -> tuple[Ints, Mask]:
    """Return where each value is in a sorted array, and whether it is there at all."""
    places = ordered[:-1].searchsorted(values)
    return places, ordered[places] == values if len(ordered) else np.zeros(len(values), np.bool_)


def opens_group(ordered: Array) -> Mask:
    """Mark the first of each group of equal values."""
    opens = np.ones(len(ordered), np.bool_)
    np.not_equal(ordered[1:], ordered[:-1], out=opens[1:])
    return opens
