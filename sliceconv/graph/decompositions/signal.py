"""Window functions."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from sliceconv.graph.builder import Builder
from sliceconv.graph.decompositions.table import DECOMPOSITIONS
from sliceconv.graph.values import Value

_COSINE_TERMS = {"BlackmanWindow": (0.42, -0.5, 0.08), "HammingWindow": (25 / 46, -21 / 46), "HannWindow": (0.5, -0.5)}


def _window(factors: Sequence[float], b: Builder, size: Value, *, output_datatype: int = 1, periodic: int = 1) -> Value:
    length = b.cast(b.op("Reshape", size, []), np.float32)
    turns = b.op("Div", b.op("Range", 0, length, 1), length if periodic else b.op("Sub", length, 1))
    terms = [b.op("Mul", b.op("Cos", b.op("Mul", turns, 2 * math.pi * at)), f) for at, f in enumerate(factors)]
    return b.op("Cast", b.op("Sum", *terms), to=output_datatype)


DECOMPOSITIONS.update({op: partial(_window, factors) for op, factors in _COSINE_TERMS.items()})
