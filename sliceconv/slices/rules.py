"""Carry a range from one range rule to the other without changing what it takes."""

from dataclasses import replace

from sliceconv.errors import Inexpressible
from sliceconv.slices.index import EMPTY, FULL, MAX32, Entry, Index, NewAxis, Pick, Range
from sliceconv.slices.normal import normal_range, tidy
from sliceconv.slices.shapes import Dim, Shape, size_limit, sizes, with_dims


def unclamped(entry: Range, dim: Dim) -> Range | None:
    """The range that does the same under NumPy's rule, or None if that needs a value from run time."""
    if not entry.clamps:
        return entry
    if isinstance(dim, int) and isinstance(entry.start, int):
        return Range(max(entry.start, -dim), entry.stop, entry.step)
    if isinstance(entry.start, int) and entry.start >= -sizes(dim)[0]:
        return replace(entry, clamps=False)
    normal = normal_range(entry, size_limit([dim]))
    return None if normal.clamps else normal


def clamped(entry: Range, dim: Dim) -> tuple[Range, ...] | None:
    """One or two ranges that, in turn, do the same under the clamping rule; None if that needs a run-time value."""
    start, stop, step = entry.start, entry.stop, entry.step
    if entry.clamps and isinstance(dim, int) and isinstance(start, int):
        return (replace(entry, start=max(start, -dim)),)  # numbers on which all runtimes agree
    if entry.clamps or not entry.depends_on_rule:
        return (entry,)
    if not isinstance(start, int):
        return None
    if start >= -sizes(dim)[0]:
        return (replace(entry, clamps=True),)
    if not isinstance(step, int):
        return None
    if isinstance(dim, int):
        return (EMPTY,)
    if not isinstance(stop, int | None):
        return None
    if stop is not None and stop >= start:
        return (EMPTY,)
    # Cut off what lies after the start. On a short axis that leaves nothing, and there is no start to clamp.
    return Range(None, start + 1), Range(None, None if stop is None else stop - start - 1, step)


def for_numpy_rule(index: Index, shape: Shape) -> Index:
    """The same ordered index with no range that clamps."""
    entries = []
    for entry, dim in with_dims(tidy(index, size_limit(shape, MAX32)), shape):
        exact = unclamped(entry, dim) if isinstance(entry, Range) else entry
        if exact is None:
            raise Inexpressible(
                "its backward start is clamped to the axis, so it must be computed as max(start, -size). "
                "Give the size with --shape"
            )
        entries.append(exact)
    return Index(tuple(entries))


def for_clamping_rule(index: Index, shape: Shape) -> list[Index]:
    """One or two indexes that, in turn, do under the clamping rule what an ordered index does."""
    before: list[Entry] = []
    after: list[Entry] = []
    for entry, dim in with_dims(tidy(index, size_limit(shape, MAX32)), shape):
        if not isinstance(entry, Range):
            before += [] if isinstance(entry, NewAxis) else [FULL if isinstance(entry, Pick) else entry]
            after.append(entry)
        elif steps := clamped(entry, dim):
            before.append(steps[0] if len(steps) == 2 else FULL)
            after.append(steps[-1])
        else:
            raise Inexpressible("a backward bound comes at run time, so it must be compared with the axis there")
    cuts = any(isinstance(entry, Range) and entry != FULL for entry in before)
    return [Index(tuple(before)), Index(tuple(after))] if cuts else [Index(tuple(after))]
