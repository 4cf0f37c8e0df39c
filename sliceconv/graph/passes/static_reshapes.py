"""Give a Reshape a constant shape where at most one dim is unknown; the arithmetic that computed it then goes."""

from sliceconv.graph.builder import Builder
from sliceconv.graph.editing import redirect
from sliceconv.graph.model import Model
from sliceconv.graph.values import Dims, dims, is_constant, operand, producer, walk


def make_reshapes_static(model: Model) -> None:
    for node in walk(model.graph):
        if node.op_type != "Reshape" or (target := constant_target(dims(node.outputs[0]))) is None:
            continue
        x = operand(node, 0)
        if constant_target(dims(x)) == target and not node.outputs[0].is_graph_output():
            redirect(node.outputs[0], x)
            continue
        earlier = producer(x, "Reshape")
        if earlier is not None or not is_constant(operand(node, 1)):
            node.replace_input_with(0, x if earlier is None else operand(earlier, 0))
            node.replace_input_with(1, Builder.before(model, node).const(target, "int64"))
            node.attributes.pop("allowzero", None)


def constant_target(shape: Dims | None) -> list[int] | None:
    """`shape` as Reshape's input, with -1 for its one unknown dim. None if that would be ambiguous."""
    if shape is None or 0 in shape:
        return None
    target = [dim if isinstance(dim, int) else -1 for dim in shape]
    return target if target.count(-1) < 2 else None
