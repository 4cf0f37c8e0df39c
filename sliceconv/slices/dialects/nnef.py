"""A whole graph.nnef for tract: a forward slice, a downsample for each step, then squeeze and unsqueeze.

tract clamps no bound on an axis of symbolic size, and reads neither a negative bound nor an end of 0 there. So each
such bound is an expression in the size, which lies within the axis.
"""

import re
from collections.abc import Sequence

from sliceconv.errors import Inexpressible
from sliceconv.slices.axes import checked_axis, full_rank
from sliceconv.slices.dialects.common import Dialect, Step, new_axes, picked_axes
from sliceconv.slices.index import EMPTY, FULL, Index, Pick, Range
from sliceconv.slices.normal import resolve
from sliceconv.slices.shapes import SIZE_LIMIT, Dim, Shape, sizes

# NNEF's keywords, what tract's parser takes for the start of a literal, and the names that the graph itself uses.
_RESERVED = re.compile(
    r"version|extension|fragment|graph|tensor|integer|scalar|logical|string|for|in|if|else|yield|length_of|shape_of"
    r"|range_of|(true|false|inf).*|min|max|input|output|step\d+"
)


def encode(index: Index, shape: Shape = None, *, stream_axis: int | None = None) -> list[Step]:
    """A streaming axis is a symbol, and is taken to be longer than any bound, so that tract can pulse the graph."""
    if shape is None:
        raise Inexpressible("a graph declares the shape of its input. Give it with --shape")
    if not index.is_static:
        raise Inexpressible("a bound is known only at run time")
    least = [sizes(dim)[0] for dim in shape]
    if stream_axis is not None:
        stream_axis = checked_axis(stream_axis, len(shape))
        name = shape[stream_axis] if isinstance(shape[stream_axis], str) else "S"
        shape, least[stream_axis] = [*shape[:stream_axis], name, *shape[stream_axis + 1 :]], SIZE_LIMIT
    dims = _declared(shape)
    calls = _calls(resolve(full_rank(index, len(shape)), shape), dims, least) or [("copy", "")]
    names = ["input", *(f"step{at}" for at in range(1, len(calls))), "output"]
    lines = [
        "version 1.0;",
        "extension tract_registry tract_core;",
        *(f"extension tract_symbol {dim};" for dim in dict.fromkeys(dims) if isinstance(dim, str)),
        "graph sliced(input) -> (output)",
        "{",
        f"    input = external<scalar>(shape = {_listed(dims)});",
        *(f"    {names[at + 1]} = {op}({names[at]}{arguments});" for at, (op, arguments) in enumerate(calls)),
        "}",
    ]
    return [Step("graph", {"graph": "\n".join(lines) + "\n"})]


def _declared(shape: Sequence[Dim]) -> list[int | str]:
    """Each dim as a size or a symbol. A name stays if NNEF can spell it."""
    dims: list[int | str] = []
    for axis, dim in enumerate(shape):
        if isinstance(dim, int) or (isinstance(dim, str) and _can_spell(dim)):
            dims.append(dim)
            continue
        symbol = f"D{shape.index(dim) if isinstance(dim, str) else axis}"
        while symbol in shape:
            symbol += "_"
        dims.append(symbol)
    return dims


def _can_spell(name: str) -> bool:
    return name.isascii() and name.isidentifier() and not _RESERVED.fullmatch(name)


def _calls(index: Index, dims: list[int | str], least: list[int]) -> list[tuple[str, str]]:
    cuts, strides = [], []
    for entry, axis in index.with_axes():
        if axis is None or entry == FULL:
            continue
        if isinstance(entry, Pick) and isinstance(at := entry.index, int):
            cuts.append((axis, *_forward_span(Range(at, at + 1 or None), dims[axis], SIZE_LIMIT)))
        elif isinstance(entry, Range):
            if (span := _forward_span(entry, dims[axis], least[axis])) != (0, dims[axis]):
                cuts.append((axis, *span))
            strides += [
                ("tract_core_downsample", f", axis = {axis}, stride = {stride}, modulo = 0")
                for stride in _strides(entry, span[0])
            ]
    calls = []
    if cuts:
        cuts.sort(key=lambda cut: cut[1:] != (1, 1))  # tract fails to empty an axis of one element after another cut
        axes, begin, end = map(_listed, zip(*cuts, strict=True))
        calls.append(("slice", f", axes = {axes}, begin = {begin}, end = {end}"))
    reshapes = {"squeeze": picked_axes(index), "unsqueeze": new_axes(index)}
    return calls + strides + [(op, f", axes = {_listed(axes)}") for op, axes in reshapes.items() if axes]


def _strides(entry: Range, begin: int | str) -> list[int]:
    assert isinstance(entry.step, int)
    if entry.step > 1 and isinstance(begin, str):
        return [-1, -entry.step]  # tract fails to load a forward stride after a symbolic begin
    return [] if entry.step == 1 else [entry.step]


def _forward_span(entry: Range, size: int | str, least: int) -> tuple[int | str, int | str]:
    """The begin and end of the stretch that `entry` runs through, on an axis of at least `least` elements."""
    if entry == EMPTY:
        return size, size  # an end of 0 would mean "to the end"
    bounds = entry.static()
    assert bounds is not None
    low, high, step = bounds
    if step < 0:
        low, high = None if high is None else high + 1, None if low is None else low + 1 or None
    begin, end = _place(low or 0, size, least), size if high is None else _place(high, size, least)
    if entry.clamps:
        end = f"max({end}, {_place(1, size, least)})"
    if low and high and (low < 0) != (high < 0) and (low < 0 or low - high > least):
        begin = f"min({begin}, {end})"  # they cross on some sizes, which is an error in NNEF
    return begin, end


def _place(bound: int, size: int | str, least: int) -> int | str:
    if isinstance(size, int):
        return bound
    if bound >= 0:
        return bound if bound <= least else f"min({bound}, {size})"
    return f"{size} - {-bound}" if -bound <= least else f"max({size} - {-bound}, 0)"


def _listed(values: Sequence[object]) -> str:
    return f"[{', '.join(map(str, values))}]"


DIALECT = Dialect(op="graph", encode=encode, options=("stream_axis",))
