"""The prune form: a pair (before, after) for each axis, which means `x[before : d - after]`."""

from sliceconv.errors import Inexpressible, InvalidSlice
from sliceconv.slices.axes import checked_axis
from sliceconv.slices.dialects.common import Dialect, Params, Step, spelled_out
from sliceconv.slices.dialects.fields import INTEGER, PAIRS, TEXT, Fields
from sliceconv.slices.index import FULL, Entry, Index, NewAxis, Pick, Range, Rest
from sliceconv.slices.normal import normal_range
from sliceconv.slices.shapes import Dim, Shape, rank_of, size_limit, sizes, with_dims
from sliceconv.slices.text import entry_text


def decode(params: Params, shape: Shape = None) -> Index:
    pairs = params["prune"]
    if any(count < 0 for pair in pairs for count in pair):
        raise InvalidSlice("a count of elements to prune is below 0")
    for (before, after), dim in zip(pairs, shape or (), strict=False):
        if before + after > sizes(dim)[-1]:
            raise InvalidSlice(f"it prunes {before} + {after} elements from an axis of size {dim}")
    return Index(tuple(Range(before or None, -after or None) for before, after in pairs))


def encode(index: Index, shape: Shape = None, *, stream_axis: int | None = None) -> list[Step]:
    """Without a rank, the pairs are those of the leading axes."""
    cuts = list(with_dims(spelled_out(index, shape), shape))
    if cuts and isinstance(cuts[-1][0], Rest):
        cuts.pop()
    if stream_axis is None:
        return [Step("prune", {"prune": [_pair(*cut) for cut in cuts]})]
    stream_axis = checked_axis(stream_axis, rank_of(shape))
    if stream_axis < 0:
        raise Inexpressible("a streaming axis that counts from the end needs the rank. Give the shape with --shape")
    entry, dim = cuts[stream_axis] if stream_axis < len(cuts) else (FULL, None)
    # A stream has no length, whatever the shape says.
    margins = _margins(entry, None) if isinstance(entry, Range) else None
    obstacle = f"{entry_text(entry)} drops no fixed count from each end of a stream"
    if margins is None and isinstance(entry, Range) and not isinstance(dim, int):
        raise Inexpressible(f"it cannot stream: {obstacle}")
    pairs = [_pair(*cut) for cut in cuts]
    if margins is not None:
        others = [axis for axis, pair in enumerate(pairs) if axis != stream_axis and any(pair)]
        if not others:
            return [Step("prune", {"prune": pairs, "delay": margins[0]})]
        obstacle = f"it prunes axis {others[0]}, which is not the streaming axis. Cut that in a slice of its own"
    return [Step("prune", {"prune": pairs, "cannot_stream": obstacle})]


def _pair(entry: Entry, dim: Dim) -> list[int]:
    if isinstance(entry, Pick | NewAxis):
        raise Inexpressible(f"pruning keeps every axis, and {entry_text(entry)} changes the rank")
    if isinstance(entry, Rest):
        raise Inexpressible("the axes after its ellipsis depend on the rank. Give the shape with --shape")
    if pair := _margins(entry, dim):
        return pair
    if entry.static() is None:
        raise Inexpressible("a bound is known only at run time")
    if entry.step != 1:
        raise Inexpressible(f"pruning has no step, and {entry_text(entry)} needs one")
    raise Inexpressible(f"what {entry_text(entry)} drops depends on the size of its axis. Give it with --shape")


def _margins(entry: Range, dim: Dim) -> list[int] | None:
    """How many elements go at each end, if that is all that the range does, and the same on each size."""
    if isinstance(dim, int) and entry.static():
        taken = entry.select(dim)
        before = taken[0] if taken else max(taken.start, 0)
        return [before, dim - before - len(taken)] if len(taken) < 2 or taken.step == 1 else None
    match normal_range(entry, size_limit([dim])).static():
        case start, stop, 1 if (start or 0) >= 0 and (stop is None or stop < 0):
            return [start or 0, -(stop or 0)]
    return None


DIALECT = Dialect(
    op="prune",
    encode=encode,
    options=("stream_axis",),
    decode=decode,
    fields=Fields({"prune": PAIRS}, {"delay": INTEGER, "cannot_stream": TEXT}),
)
