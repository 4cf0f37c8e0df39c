"""Pools that are a reduction, a scatter or another pool."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sliceconv.errors import Unsupported
from sliceconv.graph.builder import Builder
from sliceconv.graph.decompositions.table import rule
from sliceconv.graph.values import Value, dtype, rank


def _space(x: Value) -> list[int]:
    return list(range(2, rank(x)))


@rule("GlobalAveragePool")
def global_average_pool(b: Builder, x: Value) -> Value:
    return b.op("ReduceMean", x, _space(x)) if _space(x) else x


@rule("GlobalMaxPool")
def global_max_pool(b: Builder, x: Value) -> Value:
    return b.op("ReduceMax", x, _space(x)) if _space(x) else x


@rule("GlobalLpPool")
def global_lp_pool(b: Builder, x: Value, *, p: int = 2) -> Value:
    total = b.op("ReduceSum", b.op("Pow", b.op("Abs", x), float(p)), _space(x), noop_with_empty_axes=1)
    return b.op("Pow", total, 1 / p)


@rule("LpPool")
def lp_pool(b: Builder, x: Value, *, kernel_shape: Sequence[int], p: int = 2, **settings: Any) -> Value:
    if settings.get("ceil_mode"):
        raise Unsupported("LpPool with ceil_mode is not covered")
    powers = b.op("Pow", b.op("Abs", x), float(p))
    mean = b.op("AveragePool", powers, kernel_shape=kernel_shape, count_include_pad=1, **settings)
    return b.op("Pow", b.op("Mul", mean, math.prod(kernel_shape)), 1 / p)


@rule("MaxUnpool")
def max_unpool(
    b: Builder,
    x: Value,
    indices: Value,
    output_shape: Value | None = None,
    *,
    kernel_shape: Sequence[int],
    pads: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
) -> Value:
    """The indices count in the whole result, as in onnxruntime."""
    if output_shape is None:
        margins = np.reshape(pads or [0] * 2 * len(kernel_shape), (2, -1)).sum(0)
        spread = b.op("Mul", b.op("Sub", b.op("Shape", x, start=2), 1), strides or 1)
        output_shape = b.vector(b.op("Shape", x, end=2), b.op("Add", spread, kernel_shape - margins))
    zeros = b.op("Expand", np.zeros((), dtype(x)), b.op("ReduceProd", output_shape))
    flat = b.op("ScatterElements", zeros, b.op("Reshape", indices, [-1]), b.op("Reshape", x, [-1]))
    return b.op("Reshape", flat, output_shape, allowzero=1)
