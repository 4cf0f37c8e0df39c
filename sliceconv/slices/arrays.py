"""Apply an index to an array."""

from typing import Any

from sliceconv.errors import InvalidSlice
from sliceconv.slices.index import Index, Pick, Range
from sliceconv.slices.normal import resolve
from sliceconv.slices.shapes import output_shape


def numpy_key(index: Index, shape: tuple[int, ...]) -> tuple[Any, ...]:
    """What to write between NumPy's brackets for an array of `shape`. The result is always an array."""
    if not index.is_static:
        raise InvalidSlice("a bound is known only at run time")
    output_shape(index, shape)  # raises if it does not fit
    key = [
        slice(entry.start, entry.stop, entry.step)
        if isinstance(entry, Range)
        else (entry.index if isinstance(entry, Pick) else None)
        for entry in resolve(index, shape).entries
    ]
    return (*key, ...)
