"""The steps of the OpenVINO dialect as nodes that the frontend turns into exactly those ops."""

import onnx_ir as ir

from sliceconv.graph.slicing import DOMAIN, Operands
from sliceconv.graph.values import Value, dims
from sliceconv.slices.dialects import openvino as dialect
from sliceconv.slices.dialects.common import MASKS, Step
from sliceconv.slices.shapes import output_shape


def add_slice(x: Value, step: Step, operands: Operands) -> Value:
    b, params = operands.b, step.params
    if step.op == "Slice":
        return b.op("Slice", x, *(operands.vector(params[name]) for name in ("start", "stop", "axes", "step")))
    shape = output_shape(dialect.decode(params), dims(x))
    result = None if shape is None else [dim if isinstance(dim, int | str) else None for dim in shape]
    bounds = [operands.vector(params[name]) for name in ("begin", "end", "stride")]
    masks = [ir.AttrInt64s(name, params[name]) for name in MASKS]
    return b.add("StridedSlice", [x, *bounds], masks, [(x.type, result)], domain=DOMAIN)[0]
