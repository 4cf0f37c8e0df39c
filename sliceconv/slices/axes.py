"""Put entries on axes: the full-rank form, and ranges that name their axes."""

from collections.abc import Sequence

from sliceconv.errors import Inexpressible, InvalidSlice
from sliceconv.slices.index import FULL, Entry, Index, Range, Rest, Scalar

MAX_RANK = 64  # NumPy's own limit; it keeps an absurd axis from costing memory


def checked_axis(axis: int, rank: int | None) -> int:
    """`axis`, counted from the front where the rank is known."""
    bound = MAX_RANK if rank is None else rank
    if not -bound <= axis < bound:
        raise InvalidSlice(f"axis {axis} is outside a tensor of rank {bound}")
    return axis if rank is None else axis % rank


def on_axes(ranges: Sequence[Range], axes: Sequence[Scalar], rank: int | None) -> Index:
    """The index that applies `ranges[i]` to `axes[i]`."""
    known = [checked_axis(axis, rank) for axis in axes if isinstance(axis, int)]
    if len(set(known)) < len(known):
        raise InvalidSlice("an axis is repeated")
    front, back = max(known, default=-1) + 1, -min(known, default=0)
    # On a small enough rank, axis 2 comes after axis -3, and no one order of entries is right.
    if len(known) < len(axes) or (front > 1 and back > 1):
        return Index(tuple(ranges), tuple(axes))
    by_axis = dict(zip(known, ranges, strict=True))
    entries: list[Entry] = [by_axis.get(axis, FULL) for axis in range(front)]
    if back > 0:
        entries += [Rest(), *(by_axis.get(axis, FULL) for axis in range(-back, 0))]
    return Index(tuple(entries))


def in_order(index: Index, rank: int | None) -> Index:
    """The same slice without `axes`."""
    if index.axes is not None:
        index = on_axes([entry for entry in index.entries if isinstance(entry, Range)], index.axes, rank)
    if index.axes is not None:
        known = all(isinstance(axis, int) for axis in index.axes)
        raise Inexpressible("the order of its axes depends on the rank" if known else "its axes come at run time")
    return index


def full_rank(index: Index, rank: int) -> Index:
    """The same slice with no ellipsis, and one range or pick for each of `rank` axes."""
    index = in_order(index, rank)
    if index.taken > rank:
        raise InvalidSlice(f"it indexes {index.taken} axes of a tensor of rank {rank}")
    entries = index.entries
    at = entries.index(Rest()) if Rest() in entries else len(entries)
    return Index(entries[:at] + (FULL,) * (rank - index.taken) + entries[at + 1 :])
