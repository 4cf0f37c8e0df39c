"""Fold a following Squeeze or Unsqueeze into a slice, and move a slice across a transpose."""

from collections.abc import Collection, Sequence

from sliceconv.slices.axes import full_rank
from sliceconv.slices.index import Entry, Index, NewAxis, Pick, Range
from sliceconv.slices.normal import normal_form
from sliceconv.slices.shapes import Dim, with_dims


def then_squeeze(index: Index, shape: Sequence[Dim], axes: Collection[int]) -> Index | None:
    """`index`, then the removal of the result's `axes` (not negative). None if one is no single known element."""
    entries: list[Entry] = []
    axis = -1
    for entry, dim in with_dims(full_rank(index, len(shape)), shape):
        axis += not isinstance(entry, Pick)
        if isinstance(entry, Pick) or axis not in axes:
            entries.append(entry)
        elif isinstance(entry, Range):
            if (element := _only_element(entry, dim)) is None:
                return None
            entries.append(Pick(element))
    return Index(tuple(entries))


def then_unsqueeze(index: Index, rank: int, axes: Collection[int]) -> Index:
    """`index`, then new axes at the final result's `axes` (not negative)."""
    entries: list[Entry] = []
    axis = 0
    for entry in full_rank(index, rank).entries:
        if not isinstance(entry, Pick):
            while axis in axes:
                entries.append(NewAxis())
                axis += 1
            axis += 1
        entries.append(entry)
    return Index((*entries, *(NewAxis() for new in axes if new >= axis)))


def before_transpose(index: Index, perm: Sequence[int]) -> tuple[Index, list[int]]:
    """An index and a permutation such that `x[index].transpose(permutation)` is `x.transpose(perm)[the given]`."""
    entries = full_rank(index, len(perm)).entries
    # A new axis travels with the input axis before it.
    keys, taken = [], 0
    for position, entry in enumerate(entries):
        taken += not isinstance(entry, NewAxis)
        keys.append((perm[taken - 1] if taken else -1, position))
    order = [position for _, position in sorted(keys)]
    kept = [position for position in order if not isinstance(entries[position], Pick)]
    return Index(tuple(entries[position] for position in order)), [kept.index(position) for position in sorted(kept)]


def _only_element(entry: Range, dim: Dim) -> int | None:
    match normal_form(Index((entry,))).entries:
        case (Range(start=int() | None as start, stop=stop, step=1),) if stop == ((start or 0) + 1 or None):
            return start or 0
    if isinstance(dim, int) and entry.static() and len(taken := entry.select(dim)) == 1:
        return taken[0]
    return None
