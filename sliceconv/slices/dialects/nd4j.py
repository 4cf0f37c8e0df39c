"""ND4J's strided_slice. It follows ND4J's source, and has not run in ND4J.

The integer arguments are TensorFlow's five masks in another order, then all begins, all ends and all strides. With
only the five, the bounds are inputs.
"""

from sliceconv.errors import InvalidSlice
from sliceconv.slices.axes import in_order
from sliceconv.slices.dialects import tf
from sliceconv.slices.dialects.common import Dialect, Params, Step
from sliceconv.slices.dialects.fields import INTEGERS, Fields
from sliceconv.slices.index import Entry, Index, Range, Rest
from sliceconv.slices.normal import spanning
from sliceconv.slices.rules import for_numpy_rule
from sliceconv.slices.shapes import Dim, Shape, Span, rank_of, sizes, with_dims
from sliceconv.slices.text import entry_text

_MASKS = ("begin_mask", "ellipsis_mask", "end_mask", "new_axis_mask", "shrink_axis_mask")
_BOUNDS = ("begin", "end", "strides")


def decode(params: Params, shape: Shape = None) -> Index:
    masks, packed = params["iargs"][: len(_MASKS)], params["iargs"][len(_MASKS) :]
    bounds = {name: params[name] for name in _BOUNDS if name in params}
    count, excess = divmod(len(packed), len(_BOUNDS))
    if len(masks) < len(_MASKS) or excess:
        raise InvalidSlice(
            f"iargs has {len(masks) + len(packed)} values. It takes five masks, then three for each entry"
        )
    if packed and bounds:
        raise InvalidSlice("the bounds are given twice, in iargs and as inputs")
    if packed:
        bounds = {name: packed[at * count : (at + 1) * count] for at, name in enumerate(_BOUNDS)}
    elif not bounds.keys() >= {"begin", "end"}:
        raise InvalidSlice("with five iargs the bounds are inputs: add begin, end and, if needed, strides")
    return tf.decode(bounds | dict(zip(_MASKS, masks, strict=True)), shape)


def encode(index: Index, shape: Shape = None, *, bounds_as_inputs: bool = False) -> list[Step]:
    index = for_numpy_rule(in_order(index, rank_of(shape)), shape)
    entries = tuple(_within_axis(entry, dim) for entry, dim in with_dims(index, shape))
    # With no entry there would be five arguments, and ND4J would look for inputs.
    fields = tf.strided_fields(Index(entries or (Rest(),)))
    masks, bounds = [fields[name] for name in _MASKS], {name: fields[name] for name in _BOUNDS}
    if bounds_as_inputs or not index.is_static:
        params = {"iargs": masks, **bounds}
    else:
        params = {"iargs": masks + [value for values in bounds.values() for value in values]}
    return [Step("strided_slice", params, _warnings(index, shape))]


def _passes_axis(entry: Range, dim: Dim) -> bool:
    """Whether the shape states a size that a bound lies beyond."""
    bounds = [abs(bound) for bound in (entry.start, entry.stop) if isinstance(bound, int)]
    return isinstance(dim, int | Span) and max(bounds, default=0) > sizes(dim)[0]


def _within_axis(entry: Entry, dim: Dim) -> Entry:
    if isinstance(entry, Range) and entry.static() and isinstance(dim, int) and _passes_axis(entry, dim):
        return spanning(entry.select(dim))
    return entry


def _warnings(index: Index, shape: Shape) -> tuple[str, ...]:
    found = []
    for entry, dim in with_dims(index, shape):
        if isinstance(entry, Range) and _passes_axis(entry, dim):
            within = _within_axis(entry, dim)
            found.append(
                f"{entry_text(entry)} has a bound past an axis of size {dim}, on which ND4J raises"
                + ("" if within == entry else f". It is written as {entry_text(within)}")
            )
        if isinstance(entry, Range) and isinstance(entry.step, int) and entry.step < 0:
            found.append(f"{entry_text(entry)} has a negative stride, for which ND4J's kernel looks wrong")
    return tuple(found)


DIALECT = Dialect(
    op="strided_slice",
    encode=encode,
    options=("bounds_as_inputs",),
    decode=decode,
    fields=Fields({"iargs": INTEGERS}, dict.fromkeys(_BOUNDS, INTEGERS)),
    review=lambda params, shape: _warnings(decode(params, shape), shape),
    gradient_op="strided_slice_bp",
)
