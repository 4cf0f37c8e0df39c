"""Fold the Squeeze and Unsqueeze after a slice into it, so that `x[:, -1, None]` is one node again."""

import onnx_ir as ir

from sliceconv.graph.builder import Builder
from sliceconv.graph.editing import remove, replace
from sliceconv.graph.model import Model
from sliceconv.graph.slicing import add_slice, index_of, is_slice, operands_of
from sliceconv.graph.values import constant, dims, has_one_use, operand, rank, walk
from sliceconv.slices.compose import then_squeeze, then_unsqueeze


def fuse_slices(model: Model) -> None:
    for node in walk(model.graph):
        if node.op_type in ("Squeeze", "Unsqueeze") and len(node.inputs) == 2:
            _fuse(model, node)


def _fuse(model: Model, node: ir.Node) -> None:
    sliced, axes = operand(node, 0), constant(node.inputs[1])
    source = sliced.producer()
    if source is None or not is_slice(source) or source.graph is not node.graph or not has_one_use(sliced):
        return
    x = operand(source, 0)
    if axes is None or not axes.size or (shape := dims(x)) is None:
        return
    if node.op_type == "Squeeze":
        index = then_squeeze(index_of(source), shape, (axes.ravel() % rank(sliced)).tolist())
    else:
        index = then_unsqueeze(index_of(source), len(shape), (axes.ravel() % (rank(sliced) + axes.size)).tolist())
    if index is not None:
        b = Builder.before(model, node)
        result = add_slice(b, x, index, operands_of(b, source))
        if (fused := result.producer()) is not None:
            fused.name = source.name
        replace(node, [result])
        remove(source)
