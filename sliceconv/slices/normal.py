"""Normal forms. `tidy` keeps the author's numbers; `normal_form` and `resolve` give each behaviour one spelling."""

from collections.abc import Callable
from dataclasses import replace
from itertools import groupby

from sliceconv.slices.axes import full_rank
from sliceconv.slices.index import EMPTY, FULL, MAX32, Entry, Index, NewAxis, Pick, Range, Rest
from sliceconv.slices.shapes import SIZE_LIMIT, Dim, Shape, Span, size_limit, sizes, with_dims


def tidy(index: Index, limit: int = MAX32) -> Index:
    """The same slice on every axis shorter than `limit`, with sentinels open and what is always empty as `0:0`."""
    return _map_ranges(index, lambda entry: _tidy_range(entry, limit))


def normal_form(index: Index, limit: int = SIZE_LIMIT) -> Index:
    """The one spelling of a static slice for all ranks and sizes: two indexes that always agree get the same one,
    unless their results are always empty.

    It is idempotent, and has the meaning of `index` wherever that is valid and no axis reaches `limit`.
    """
    index = _map_ranges(index, lambda entry: normal_range(entry, limit))
    return index if index.axes is not None else without_idle_axes(Index(_picks_first(index.entries)))


def without_idle_axes(index: Index) -> Index:
    """An ordered index without the whole ranges that its ellipsis can stand for, or an ellipsis at its end."""
    entries = index.entries
    at = entries.index(Rest()) if Rest() in entries else len(entries)
    front, back = list(entries[:at]), list(entries[at + 1 :])
    while front and front[-1] == FULL:
        front.pop()
    while back and back[0] == FULL:
        back.pop(0)
    return Index((*front, Rest(), *back) if back else tuple(front))


def resolve(index: Index, shape: Shape) -> Index:
    """The full-rank spelling for one shape: on an axis of known size, equal selections get equal entries."""
    if shape is None:
        return normal_form(index)
    entries = (_resolve_entry(entry, dim) for entry, dim in with_dims(full_rank(index, len(shape)), shape))
    return Index(_picks_first(tuple(entries)))


def _map_ranges(index: Index, change: Callable[[Range], Range]) -> Index:
    return replace(index, entries=tuple(change(e) if isinstance(e, Range) else e for e in index.entries))


def _picks_first(entries: tuple[Entry, ...]) -> tuple[Entry, ...]:
    """`x[None, 1]` is `x[1, None]`."""
    runs = groupby(entries, key=lambda entry: isinstance(entry, Pick | NewAxis))
    return tuple(entry for _, run in runs for entry in sorted(run, key=lambda entry: isinstance(entry, NewAxis)))


def _tidy_range(entry: Range, limit: int) -> Range:
    start, stop, step = entry.start, entry.stop, entry.step
    if not isinstance(step, int):
        return entry
    longest = max(limit, MAX32)
    step = max(-longest, min(step, longest))
    if entry.clamps and isinstance(start, int) and start <= -limit:
        return _tidy_range(Range(0, stop, step), limit)
    # A backward range is a forward one on the reversed axis, where position p is ~p.
    ahead = [bound if step > 0 or not isinstance(bound, int) else ~bound for bound in (start, stop)]
    if isinstance(ahead[0], int) and (ahead[0] == 0 or ahead[0] <= 1 - limit):
        start, ahead[0] = None, None
    if isinstance(ahead[1], int) and ahead[1] >= limit - 1:
        stop, ahead[1] = None, None
    first, last = ahead[0] or 0, ahead[1]
    if isinstance(first, int) and first >= limit - 1:
        return EMPTY
    if isinstance(last, int) and (last == 0 or last <= 1 - limit):
        return EMPTY
    if isinstance(first, int) and isinstance(last, int) and last <= first and (first < 0) == (last < 0):
        # Crossed bounds take nothing, unless a clamped start finds element 0 on a short axis.
        return Range(~last + 1, 1) if entry.clamps else EMPTY
    return Range(start, stop, step, entry.clamps)


def normal_range(entry: Range, limit: int = SIZE_LIMIT) -> Range:
    """The one spelling of a range for all axes shorter than `limit`."""
    entry = _tidy_range(entry, limit)
    if entry == EMPTY or (bounds := entry.static()) is None:
        return entry
    start, stop, step = bounds
    if step > 0:
        start, stop, step = _shortest_forward(start or 0, stop, step, limit)
        return Range(start or None, stop, step)
    first, last, step = _shortest_forward(0 if start is None else ~start, None if stop is None else ~stop, -step, limit)
    start, stop = ~first, None if last is None else ~last
    if entry.clamps:
        return Range(start, None, -start) if stop == start - 1 else Range(start, stop, -step, clamps=True)
    # What never takes more than one element has no direction, and is written forward where it can be.
    if stop == start - 1 != -1 or (start, stop) == (0, None):
        return Range(start or None, start + 1 or None)
    if start == 0 and stop is not None and stop < 0:
        return Range(stop + 1, 1)
    if stop == -2 and start > 0:
        return Range(-1, start + 1)
    return Range(None if start == -1 else start, stop, -step)


def _shortest_forward(start: int, stop: int | None, step: int, limit: int) -> tuple[int, int | None, int]:
    """The smallest stop and step that keep the meaning of a forward range that is not always empty."""
    if start < 0:
        widest = -start if stop is None else stop - start if stop < 0 else min(stop, -start)
        return start, stop, min(step, widest)
    if step >= limit and stop is None:
        return start, start + 1, 1
    if stop is None or stop < 0:
        return start, stop, min(step, limit)
    last = range(start, stop, step)[-1]
    return start, last + 1, step if last > start else 1


def _resolve_entry(entry: Entry, dim: Dim) -> Entry:
    if isinstance(entry, Pick) and isinstance(entry.index, int) and isinstance(dim, int) and entry.index < 0:
        return Pick(entry.index + dim)
    if not isinstance(entry, Range):
        return entry
    if not isinstance(dim, int) or entry.static() is None:
        return normal_range(entry, max(sizes(dim).stop, 2) if isinstance(dim, Span) else size_limit([dim]))
    taken = entry.select(dim)
    return FULL if taken == range(dim) else spanning(taken)


def spanning(taken: range) -> Range:
    """The range that takes exactly these positions."""
    if len(taken) < 2:
        return Range(taken[0], taken[0] + 1) if taken else EMPTY
    stop = taken[-1] + (1 if taken.step > 0 else -1)
    return Range(taken[0], None if stop < 0 else stop, taken.step)
