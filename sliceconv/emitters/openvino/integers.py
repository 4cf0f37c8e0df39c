"""Integer arithmetic that OpenVINO's optimizations would change."""

from collections.abc import Sequence

import onnx_ir as ir

from sliceconv.graph.builder import Builder
from sliceconv.graph.elements import elements
from sliceconv.graph.values import Value, constant, dtype, is_constant, operand

_MOVE_DATA = ("Gather", "Reshape", "Shape", "Squeeze", "Unsqueeze")


def exact_division(b: Builder, node: ir.Node) -> Sequence[Value] | None:
    """Fused onto a reduction or a product, a division by a constant is rounded. So leave it nothing to round."""
    x, divisor = operand(node, 0), operand(node, 1)
    maker = x.producer()
    if dtype(x).kind not in "iu" or not is_constant(divisor) or maker is None or maker.op_type in _MOVE_DATA:
        return None
    return [b.op("Div", b.op("Sub", x, b.op("Mod", x, divisor, fmod=1)), divisor)]


def equality_by_order(b: Builder, node: ir.Node) -> Sequence[Value] | None:
    """OpenVINO takes shape arithmetic never to be negative, and folds `size - 3 == -1` to false."""
    x, other = sorted((operand(node, 0), operand(node, 1)), key=is_constant)
    if elements(x) is None or (known := constant(other)) is None or not (known < 0).any():
        return None
    return [b.op("Not", b.op("Or", b.op("Less", x, other), b.op("Less", other, x)))]
