"""Convolutions: plain, grouped and transposed."""

import numpy as np

from sliceconv.graph.builder import Builder
from sliceconv.graph.values import Value, constant, rank, size
from sliceconv.readers.openvino.node import Node, rule
from sliceconv.readers.openvino.windows import Window, pad_spatial


def _weights(b: Builder, node: Node) -> tuple[Value, int, Window]:
    """ONNX keeps the groups within the first axis, where OpenVINO gives them one of their own."""
    weights, groups = node.inputs[1], 1
    if node.layer.type.lower().startswith("group"):
        groups = size(weights, 0)
        weights = b.op("Reshape", weights, b.vector(-1, b.op("Shape", weights, start=2)))
    return weights, groups, Window.of(node, [size(weights, axis) for axis in range(2, rank(weights))])


@rule("Convolution", "GroupConvolution")
def convolution(b: Builder, node: Node) -> Value:
    weights, groups, window = _weights(b, node)
    x, padding = window.padding(b, node.inputs[0], 0)
    return b.op("Conv", x, weights, group=groups, **window.attributes(), **padding)


@rule("ConvolutionBackpropData", "GroupConvolutionBackpropData")
def transposed_convolution(b: Builder, node: Node) -> Value:
    """The full result, less the pads. If an input gives the output's size, the end is cut or filled to fit it."""
    x, wanted = node.inputs[0], node.optional(2)
    weights, groups, window = _weights(b, node)
    count = len(window.kernel)
    extra = node.layer.ints("output_padding") or [0] * count
    before, after = b.const(window.pads[:count]), b.const(np.subtract(window.pads[count:], extra))
    if wanted is not None:
        steps = b.op("Mul", b.op("Sub", b.op("Shape", x, start=2), 1), window.strides)
        excess = b.op("Sub", b.op("Add", steps, window.spans), b.vector(wanted))
        if window.is_same:
            total = b.op("Max", b.op("Add", excess, extra), 0)
            before = b.op("Div", total if window.auto_pad == "same_lower" else b.op("Add", total, 1), 2)
        after = b.op("Sub", excess, before)
    cuts, attributes = b.vector(before, after), {"group": groups, **window.attributes()}
    if (known := constant(cuts)) is not None and (known[:count] >= 0).all() and (-known[count:] < window.strides).all():
        added = np.maximum(-known[count:], 0)
        padding = {"pads": np.maximum(known, 0), "output_padding": added if added.any() else None}
        return b.op("ConvTranspose", x, weights, **attributes, **padding)
    return pad_spatial(b, b.op("ConvTranspose", x, weights, **attributes), b.op("Neg", cuts))
