"""Turn one slice into other dialects."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from sliceconv.errors import Inexpressible, SliceconvError, about
from sliceconv.slices import dialects, objects
from sliceconv.slices.axes import checked_axis
from sliceconv.slices.chains import Chain
from sliceconv.slices.index import Index
from sliceconv.slices.shapes import Shape, Span, output_shape, parse_shape, rank_of
from sliceconv.slices.text import index_text

SliceLike = str | Mapping[str, Any]
ShapeLike = str | Iterable[int | str | None]
Dims = tuple[int | str | None, ...]
"""Sizes, names, ranges such as "1..8", and None for what is not known."""


@dataclass(frozen=True)
class Translation:
    """`dialects` holds each dialect's object, or `{"error": reason}` for one that cannot say the slice."""

    dialects: dict[str, dict[str, Any]]
    shape: Dims | None
    output_shape: Dims | None
    warnings: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        extras = {"shape": self.shape, "output_shape": self.output_shape, "warnings": self.warnings or None}
        return {**self.dialects, **{key: list(value) for key, value in extras.items() if value is not None}}


def translate(
    slice: SliceLike,
    *,
    dialect: str | None = None,
    to: str | Iterable[str] = (),
    shape: ShapeLike | None = None,
    stream_axis: int | None = None,
    gradient: bool = False,
    bounds_as_inputs: bool = False,
) -> Translation:
    """Write NumPy text, or an object of `dialect`, in the dialects `to`: by default all that have such an op.

    Raises `SliceconvError` if the slice is invalid, or if a dialect that `to` names cannot say it.
    """
    dims = parse_shape(shape)
    warnings: list[str] = []
    index = read_slice(slice, dialect, dims, warnings.append)
    if stream_axis is not None:
        with about("--stream-axis"):
            checked_axis(stream_axis, rank_of(dims))
    named = [to] if isinstance(to, str) else list(to)
    return translate_index(
        index, named, dims, warnings, gradient=gradient, stream_axis=stream_axis, bounds_as_inputs=bounds_as_inputs
    )


def translate_index(
    index: Index, named: list[str], dims: Shape, warnings: list[str], *, gradient: bool = False, **options: Any
) -> Translation:
    result_dims = output_shape(index, dims)
    if index.axes is not None and dims is None:
        index = _in_order_for_high_ranks(index, warnings.append)
    written = {}
    for name in named or [name for name in dialects.NAMES if not gradient or dialects.load(name).gradient_op]:
        try:
            written[name] = objects.write(name, index, dims, gradient=gradient, warn=warnings.append, **options)
        except Inexpressible as reason:
            if named:
                raise Inexpressible(f"{name} cannot say {index_text(index)}: {reason}") from None
            written[name] = {"error": str(reason)}
    return Translation(written, plain_dims(dims), plain_dims(result_dims), tuple(dict.fromkeys(warnings)))


def parse_slice(text: str, shape: Shape) -> Index:
    """A slice as `translate` takes it, behind an optional `DIALECT:`."""
    return read_slice(text, None, shape, lambda warning: None)


def read_slice(slice: SliceLike, dialect: str | None, shape: Shape, warn: objects.Warn) -> Index:
    if isinstance(slice, str):
        prefix, colon, rest = (part.strip() for part in slice.lstrip("\ufeff").partition(":"))
        if colon and (prefix in dialects.NAMES or (rest.startswith("{") and not prefix.startswith("{"))):
            if dialect not in (None, prefix):
                raise SliceconvError(f"the slice is marked {prefix}, but --from says {dialect}")
            dialect, slice = prefix, rest
        slice = slice.lstrip("\ufeff")
        if not slice.lstrip().startswith("{"):
            if dialect not in (None, "numpy") and dialects.load(dialect).decode:
                fields = ", ".join(dialects.load(dialect).fields.kinds)
                raise SliceconvError(f"a slice in {dialect} is a JSON object with the fields {fields}")
            return objects.read(dialect or "numpy", {"index": slice}, shape, warn)
    given = _json_object(slice)
    # All that --json printed, and not only one dialect's object.
    if keys := [name for name in dialects.NAMES if isinstance(given.get(name), dict)]:
        usable = (name for name in keys if dialects.load(name).decode and "error" not in given[name])
        dialect = dialect or next(usable, keys[0])
        if dialect not in keys:
            raise SliceconvError(f"the object holds {', '.join(keys)}, but not {dialect}")
        given = given[dialect]
    return objects.read(dialect, given, shape, warn)


def _json_object(slice: SliceLike) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(fields := dict(pairs)) < len(pairs):
            raise ValueError("a field is given twice")
        return fields

    try:
        # A caller's mapping takes the same road, so that its tuples and arrays become lists.
        text = slice if isinstance(slice, str) else json.dumps(dict(slice), default=lambda array: array.tolist())
        return json.loads(text, object_pairs_hook=without_repeats)
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise SliceconvError(f"the slice is no valid JSON object: {error}") from None


def _in_order_for_high_ranks(index: Index, warn: objects.Warn) -> Index:
    """Axes 1 and -2 swap places at rank 2. An ellipsis between them holds from rank 4 on, and is invalid below."""
    chain = Chain(None)
    chain.slice(index)
    warn(f"the order of its axes depends on the rank, which is taken to be {chain.index.taken} or more. Give --shape")
    return chain.index


def plain_dims(shape: Shape) -> Dims | None:
    return None if shape is None else tuple(str(dim) if isinstance(dim, Span) else dim for dim in shape)
