"""Fold a following Slice, Squeeze or Unsqueeze into a slice, and move a slice across a transpose."""

from collections.abc import Collection, Sequence

from sliceconv.slices.axes import full_rank
from sliceconv.slices.index import EMPTY, FULL, Entry, Index, NewAxis, Pick, Range
from sliceconv.slices.normal import normal_range, spanning
from sliceconv.slices.shapes import Dim, output_shape, with_dims


def then_slice(first: Index, shape: Sequence[Dim], second: Index) -> Index | None:
    """`x[first][second]` for static indexes. None where we know no single index that does it on every size."""
    between = output_shape(first, shape) or ()
    output_shape(second, between)  # raises if it does not fit
    later = list(full_rank(second, len(between)).entries)
    entries: list[Entry] = []
    for entry, dim in with_dims(full_rank(first, len(shape)), shape):
        while not isinstance(entry, Pick) and isinstance(later[0], NewAxis):
            entries.append(later.pop(0))
        if isinstance(entry, Pick):
            entries.append(entry)
        elif isinstance(entry, Range):
            if (both := _within(entry, dim, later.pop(0))) is None:
                return None
            entries.append(both)
        elif isinstance(cut := later.pop(0), Range):
            if not cut.select(1):
                return None
            entries.append(entry)
    return Index((*entries, *later))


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


def _within(outer: Range, dim: Dim, inner: Entry) -> Entry | None:
    """One entry that takes `inner` from what `outer` took."""
    if normal_range(outer) == FULL:
        return inner
    if isinstance(inner, Pick) and isinstance(inner.index, int) and isinstance(dim, int):
        return Pick(outer.select(dim)[inner.index])
    if not isinstance(inner, Range):
        return None
    if isinstance(dim, int):
        taken = outer.select(dim)
        places = inner.select(len(taken))
        return spanning(taken[places[0] :: places.step][: len(places)]) if places else EMPTY
    match normal_range(outer), normal_range(inner):
        case _, whole if whole == FULL:
            return outer
        # The two steps of `rules.clamped`: cut the tail off, then run backward from what is now the last element.
        case Range(None, int(cut), 1), Range(None, int() | None as stop, int(step)) if max(cut, step, stop or -1) < 0:
            if stop != 0:
                return Range(cut - 1, None if stop is None else stop + cut, step)
        case Range(None, int(cut), 1), Range(-1, None, 1) if cut < 0:
            return Range(cut - 1, cut)
    return None


def _only_element(entry: Range, dim: Dim) -> int | None:
    match normal_range(entry):
        case Range(start=int() | None as start, stop=stop, step=1) if stop == ((start or 0) + 1 or None):
            return start or 0
    if isinstance(dim, int) and entry.static() and len(taken := entry.select(dim)) == 1:
        return taken[0]
    return None
