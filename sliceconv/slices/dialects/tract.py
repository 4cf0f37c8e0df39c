"""tract's StridedSlice: begin, end, optional axes and steps, and three bitmasks. It follows NumPy's range rule."""

from dataclasses import replace

from sliceconv.errors import Inexpressible, InvalidSlice
from sliceconv.slices.axes import on_axes
from sliceconv.slices.dialects.common import (
    Dialect,
    Params,
    Step,
    Strided,
    bitmasks,
    new_axes,
    picked_axes,
    same_length,
    spelled_out,
)
from sliceconv.slices.dialects.fields import BITMASK, INTEGERS, Fields
from sliceconv.slices.index import FULL, MAX32, MAX64, MIN64, Entry, Index, Pick, Range, Runtime
from sliceconv.slices.normal import spanning
from sliceconv.slices.rules import for_numpy_rule
from sliceconv.slices.shapes import Dim, Shape, rank_of, with_dims

_MASKS = ("begin_mask", "end_mask", "shrink_axis_mask")
_OPEN_ENDS = (MAX32, MAX64, MIN64, MIN64 + 1)
"""Open in either direction."""


def decode(params: Params, shape: Shape = None) -> Index:
    begin, end, axes, steps = params["begin"], params["end"], params.get("axes"), params.get("steps")
    count = same_length(begin=begin, end=end, axes=axes, steps=steps)
    axes = range(count) if axes is None else axes
    ranges, picks = [], {}
    for at, step in enumerate([1] * count if steps is None else steps):
        bits = {name: bool(params.get(name, 0) >> at & 1) for name in _MASKS}
        bits["end_mask"] |= end[at] in _OPEN_ENDS
        entry = Strided(begin=begin[at], end=end[at], stride=step, **bits).entry(clamps=False)
        ranges.append(entry if isinstance(entry, Range) else FULL)
        if isinstance(entry, Pick):
            if axes[at] != at and (shape is None or axes[at] + len(shape) != at):
                raise InvalidSlice(
                    f"bit {at} of shrink_axis_mask makes tract cut axis {axes[at]} and then remove axis {at}. "
                    "List the axes in order, from 0"
                )
            picks[at] = entry
    index = on_axes(ranges, axes, rank_of(shape))
    if picks and index.axes is not None:
        raise Inexpressible("the order of its axes depends on the rank. Give the shape with --shape")
    return replace(index, entries=tuple(picks.get(at, entry) for at, entry in enumerate(index.entries)))


def encode(index: Index, shape: Shape = None) -> list[Step]:
    index = for_numpy_rule(spelled_out(index, shape), shape)
    index = Index(tuple(_uncrossed(entry, dim) for entry, dim in with_dims(index, shape)))
    picked = picked_axes(index)
    # A shrink bit counts both entries and axes, so the entries must list every axis up to the last that shrinks.
    shrinks = not picked or all(axis is None or axis >= 0 for _, axis in index.with_axes())
    listed = range(max(picked, default=-1) + 1 if shrinks else 0)
    cuts = {
        axis: _one_element(entry) if isinstance(entry, Pick) and not shrinks else entry
        for entry, axis in index.with_axes()
        if axis is not None and (entry != FULL or axis in listed)
    }
    rows = [Strided.of(entry) for entry in cuts.values()]
    bounds = {"begin": [r.begin for r in rows], "end": [r.end for r in rows], "steps": [r.stride for r in rows]}
    steps = [Step("StridedSlice", bounds | {"axes": list(cuts)} | bitmasks(rows, _MASKS))]
    if not shrinks:
        steps.append(Step("Squeeze", {"axes": picked}))
    if new := new_axes(index):
        return [*(steps if rows else ()), Step("Unsqueeze", {"axes": new})]
    return steps


def _uncrossed(entry: Entry, dim: Dim) -> Entry:
    """tract fails on bounds that cross, and on a step far longer than its axis."""
    if not isinstance(entry, Range) or not entry.static() or not isinstance(dim, int) or entry == FULL:
        return entry
    return spanning(taken) if len(taken := entry.select(dim)) < 2 and (entry.step != 1 or not taken) else entry


def _one_element(pick: Pick) -> Range:
    if isinstance(pick.index, Runtime):
        raise Inexpressible("its index comes at run time, and its axis depends on the rank")
    return Range(pick.index, pick.index + 1 or None)


DIALECT = Dialect(
    op="StridedSlice",
    encode=encode,
    decode=decode,
    fields=Fields(
        {"begin": INTEGERS, "end": INTEGERS}, {"axes": INTEGERS, "steps": INTEGERS, **dict.fromkeys(_MASKS, BITMASK)}
    ),
)
