"""The Model Optimizer's StridedSlice: OpenVINO's, except that in begin_mask and end_mask 0 means "ignore"."""

from dataclasses import replace
from typing import Any

from sliceconv.slices.dialects import openvino
from sliceconv.slices.dialects.common import Params, Step
from sliceconv.slices.index import Index
from sliceconv.slices.shapes import Shape


def decode(params: Params, shape: Shape = None) -> Index:
    return openvino.decode(_inverted(params), shape)


def encode(index: Index, shape: Shape = None) -> list[Step]:
    steps = openvino.encode(index, shape)
    return [replace(step, params=_inverted(step.params)) if step.op == DIALECT.op else step for step in steps]


def _inverted(params: Params) -> dict[str, Any]:
    """A short mask is padded with 0 before it is inverted, which opens the padded entries."""
    count = len(params["begin"])
    padded = {name: [*(params.get(name) or ()), *[0] * count][:count] for name in ("begin_mask", "end_mask")}
    return {**params, **{name: [1 - bit for bit in mask] for name, mask in padded.items()}}


DIALECT = replace(openvino.DIALECT, encode=encode, decode=decode)
