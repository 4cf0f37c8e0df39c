"""How each op that does not mind the layout is restated on the input of a transpose."""

from collections.abc import Callable, Sequence

import numpy as np
import onnx_ir as ir

from sliceconv.graph.builder import Builder
from sliceconv.graph.slicing import add_slice, index_of, is_slice, operands_of
from sliceconv.graph.values import Value, attributes, constant, operand
from sliceconv.slices.compose import before_transpose

Perm = list[int]

_ELEMENTWISE = frozenset(
    """Abs Acos Acosh Add And Asin Asinh Atan Atanh Cast Ceil Celu Clip Cos Cosh Div Elu Equal Erf Exp Floor Gelu
    Greater GreaterOrEqual HardSigmoid HardSwish IsInf IsNaN LeakyRelu Less LessOrEqual Log Max Mean Min Mish Mod Mul
    Neg Not Or Pow PRelu Reciprocal Relu Round Selu Shrink Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Sub Sum Tan
    Tanh ThresholdedRelu Where Xor""".split()  # noqa: SIM905
)
_ALONG_AXIS = {"Concat": 0, "Split": 0, "Softmax": -1, "LogSoftmax": -1}  # with the default axis
_REDUCTIONS = frozenset(f"Reduce{kind}" for kind in ("L1", "L2", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"))


def inverse(perm: Sequence[int]) -> Perm:
    return sorted(range(len(perm)), key=perm.__getitem__)


def data_inputs(node: ir.Node) -> Sequence[int]:
    """The inputs that have the layout; none if the op is a barrier."""
    if is_slice(node):
        return [0]
    if node.domain:
        return []
    if node.op_type in ("Clip", "Pad", "Tile", "Split", "Softmax", "LogSoftmax") or node.op_type in _REDUCTIONS:
        return [0]
    return range(len(node.inputs)) if node.op_type in _ELEMENTWISE or node.op_type == "Concat" else []


def drops_axes(node: ir.Node) -> bool:
    """Whether it is a reduction, such as global pooling, after which there is little or nothing left to transpose."""
    if node.op_type not in _REDUCTIONS:
        return False
    axes = constant(node.inputs[1]) if len(node.inputs) > 1 else None
    return not node.attributes.get_int("keepdims", 1) or (axes is not None and axes.size > 1)


def rebuild(
    b: Builder, node: ir.Node, perm: Perm, undo: Callable[[Value], Value]
) -> tuple[Sequence[Value], Perm] | None:
    """The node on inputs that `undo` has taken back across `perm`, and the permutation that its results then need."""
    op, settings, count = node.op_type, attributes(node), len(perm)
    rest: list[Value | list[int] | None] = list(node.inputs[len(data_inputs(node)) :])
    after = perm
    if is_slice(node):
        index, after = before_transpose(index_of(node), perm)
        return [add_slice(b, undo(operand(node, 0)), index, operands_of(b, node))], after
    if op in _ALONG_AXIS:
        settings["axis"] = perm[settings.get("axis", _ALONG_AXIS[op])]
    elif op == "Pad" and len(rest) > 2:
        if (axes := constant(node.inputs[3])) is None:
            return None
        rest[2] = [perm[axis] for axis in axes.tolist()]
    elif op in ("Pad", "Tile"):
        order = inverse(perm) + ([axis + count for axis in inverse(perm)] if op == "Pad" else [])
        rest[0] = b.op("Gather", operand(node, 1), np.array(order, np.int64))
    elif op in _REDUCTIONS:
        if not rest or (axes := constant(node.inputs[1])) is None or not axes.size:
            return None
        rest[0] = reduced = sorted(perm[axis] for axis in axes.ravel().tolist())
        if not settings.get("keepdims", 1):
            kept = [axis for axis in perm if axis not in reduced]
            after = [sorted(kept).index(axis) for axis in kept]
    data = [undo(operand(node, at)) for at in data_inputs(node)]
    return b.ops(op, len(node.outputs), *data, *rest, **settings), after
