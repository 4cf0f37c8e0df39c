"""Transposes between channels-last and channels-first. They are marked, so that the layout pass may move them."""

from collections.abc import Sequence

import onnx_ir as ir

from sliceconv.graph.builder import Builder
from sliceconv.graph.values import Value, rank


def channels_first(b: Builder, x: Value, x_rank: int | None = None) -> Value:
    """NHWC to NCHW, in any rank. Give `x_rank` where the op fixes it and the value may not know it."""
    last = (x_rank or rank(x)) - 1
    return layout_transpose(b, x, [0, last, *range(1, last)])


def channels_last(b: Builder, x: Value, x_rank: int | None = None) -> Value:
    """NCHW to NHWC, in any rank."""
    return layout_transpose(b, x, [0, *range(2, x_rank or rank(x)), 1])


def layout_transpose(b: Builder, x: Value, perm: Sequence[int]) -> Value:
    result = b.op("Transpose", x, perm=perm)
    if result.shape is None:
        b.set_shape(result, [None] * len(perm))
    if (node := result.producer()) is not None:
        node.meta["layout"] = True
    return result


def is_layout_transpose(node: ir.Node) -> bool:
    return node.op_type == "Transpose" and "layout" in node.meta
