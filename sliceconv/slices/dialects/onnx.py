"""ONNX's Slice in every opset: starts, ends, and optional axes and steps. It is read as onnxruntime runs it."""

from sliceconv.slices.dialects.common import Params, Step, decode_ranges, encode_ranges, same_length
from sliceconv.slices.index import MAX32, MAX64, Index, Scalar
from sliceconv.slices.shapes import Shape

OPEN_IN_ONNXRUNTIME = (MAX32, MAX64)
"""Ends that onnxruntime takes as open under a backward step, where the specification gives an empty result."""


def decode(params: Params, shape: Shape = None) -> Index:
    starts, ends, axes, steps = params["starts"], params["ends"], params.get("axes"), params.get("steps")
    same_length(starts=starts, ends=ends, axes=axes, steps=steps)
    disputed = disputed_entries(params)
    stops: list[Scalar | None] = [None if at in disputed else end for at, end in enumerate(ends)]
    return decode_ranges(starts, stops, steps, axes, shape)


def disputed_entries(params: Params) -> list[int]:
    """The entries on which onnxruntime and the specification part."""
    pairs = enumerate(zip(params["ends"], params.get("steps") or (), strict=False))
    return [at for at, (end, step) in pairs if end in OPEN_IN_ONNXRUNTIME and isinstance(step, int) and step < 0]


def encode(index: Index, shape: Shape = None) -> list[Step]:
    return encode_ranges(index, shape, ("starts", "ends", "steps"))
