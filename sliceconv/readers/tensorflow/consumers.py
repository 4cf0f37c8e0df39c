"""What the ops that use a tensor tell of it: the dtype of a cut, and the rank of an input that states none."""

from typing import Any

import numpy as np

from sliceconv.formats.tensorflow.tensors import numpy_dtype, to_array
from sliceconv.formats.wire import Blobs
from sliceconv.readers.tensorflow.ops.elementwise import BINARY, UNARY
from sliceconv.readers.tensorflow.plan import Plan
from sliceconv.readers.tensorflow.program import IDENTITIES, Op

# Where the inputs do not all have the type in the attribute T: for each input its attribute, its fixed dtype or "-".
_IRREGULAR = {
    "T -": """All Any ArgMax ArgMin BatchToSpace BatchToSpaceND BroadcastTo Cumprod Cumsum DynamicPartition ExpandDims
        Max MaxPoolV2 Mean Min MirrorPad Pad PadV2 Prod Reshape ResizeArea ResizeBicubic ResizeBilinear
        ResizeNearestNeighbor Reverse ReverseSequence ReverseV2 Roll Slice SpaceToBatch SpaceToBatchND SplitV
        StridedSlice Sum Tile TopKV2 Transpose""",
    "- T": "Fill Split",
    "bool T": "Select SelectV2",
    "SrcT": "Cast",
    "Tparams Tindices -": "Gather GatherNd GatherV2",
}
INPUT_TYPES = {kind: types.split() for types, kinds in _IRREGULAR.items() for kind in kinds.split()}
"""The last entry holds for all further inputs."""


def input_type(kind: str, position: int, count: int) -> str:
    if kind == "ConcatV2" and position == count - 1:
        return "Tidx"
    types = INPUT_TYPES.get(kind, ["T"])
    return types[min(position, len(types) - 1)]


def dtype(plan: Plan, tensor: str) -> np.dtype[Any] | None:
    for op in plan.users.get(tensor, ()):
        for position in (at for at, name in enumerate(op.inputs) if name == tensor):
            stated = input_type(op.kind, position, len(op.inputs))
            if stated in op.attrs and op.attrs[stated].type:
                return numpy_dtype(op.attrs[stated].type)
            if stated in ("bool", "float32", "int32", "int64"):
                return np.dtype(stated)
    return None


_RANKS = {
    2: "MatMul SoftmaxCrossEntropyWithLogits",
    4: """AvgPool Conv2D CropAndResize DepthToSpace DepthwiseConv2dNative ExtractImagePatches LRN MaxPool MaxPoolV2
        ResizeArea ResizeBicubic ResizeBilinear ResizeNearestNeighbor SpaceToDepth""",
    5: "AvgPool3D Conv3D MaxPool3D",
}
_FIXED_RANK = {kind: rank for rank, kinds in _RANKS.items() for kind in kinds.split()}
_ROW_FOR_EACH_AXIS = ("MirrorPad", "Pad", "PadV2", "Slice", "Tile", "Transpose")
_KEEP_RANK = {
    *IDENTITIES,
    *UNARY,
    *("BiasAdd", "Cast", "FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3", "LeakyRelu", "Relu6", "ReverseV2"),
    *("Rsqrt", "Softmax", "SpaceToBatchND", "Square", *_ROW_FOR_EACH_AXIS),
}


def ranks(plan: Plan, blobs: Blobs) -> dict[str, int]:
    """The ranks that ops demand of their inputs, carried back through the ops that leave no doubt."""
    found: dict[str, int] = {}

    def constant_shape(tensor: str) -> tuple[int, ...] | None:
        op: Op | None = plan.graph.get(tensor.rpartition(":")[0])
        while op is not None and op.kind in IDENTITIES and op.inputs:
            op = plan.graph.get(op.inputs[0].rpartition(":")[0])
        return to_array(op.attrs["value"].tensor, blobs).shape if op is not None and op.kind == "Const" else None

    for op in reversed(plan.ops):
        if not op.inputs:
            continue
        after, first = found.get(op.output(0)), op.inputs[0]
        if op.kind in _FIXED_RANK:
            found.update(dict.fromkeys(op.inputs[: 2 if op.kind == "MatMul" else 1], _FIXED_RANK[op.kind]))
        elif op.kind in _ROW_FOR_EACH_AXIS and (rows := constant_shape(op.inputs[-1 - (op.kind == "PadV2")])):
            found[first] = rows[0]
        elif op.kind == "If" and not op.attrs:
            found[first] = 0  # the predicate of a Switch
        elif after is None:
            continue
        elif op.kind in _KEEP_RANK:
            found[first] = after
        elif op.kind == "ConcatV2":
            found.update(dict.fromkeys(op.inputs[:-1], after))
        elif op.kind in ("ExpandDims", "Pack") and after:
            found.update(dict.fromkeys(op.inputs if op.kind == "Pack" else [first], after - 1))
        elif op.kind in BINARY:
            for tensor, other in zip(op.inputs, reversed(op.inputs), strict=True):
                if (shape := constant_shape(other)) is not None and len(shape) < after:
                    found[tensor] = after
    return found
