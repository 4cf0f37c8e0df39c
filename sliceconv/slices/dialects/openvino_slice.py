"""OpenVINO's Slice (opset8): start, stop, step and optional axes."""

from sliceconv.slices.dialects.common import Params, Step, decode_ranges, encode_ranges, same_length
from sliceconv.slices.index import Index
from sliceconv.slices.shapes import Shape


def decode(params: Params, shape: Shape = None) -> Index:
    start, stop, step, axes = params["start"], params["stop"], params.get("step"), params.get("axes")
    same_length(start=start, stop=stop, step=step, axes=axes)
    return decode_ranges(start, stop, step, axes, shape)


def encode(index: Index, shape: Shape = None) -> list[Step]:
    return encode_ranges(index, shape, ("start", "stop", "step"))
