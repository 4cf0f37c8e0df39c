"""What is known about a value or a node of the graph."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import NDArray

from sliceconv.errors import Unsupported

Value = ir.Value
Array = NDArray[Any]
Dim = int | str
"""A size, or a symbol. Dims with the same symbol are equal at run time; one that starts with `?` is ours."""
Dims = tuple[Dim, ...]

_WITH_BODIES = frozenset(("If", "Loop"))

FIX_SHAPES = "Give the input shapes with --input 'NAME[DIMS]'"


def dims(value: Value) -> Dims | None:
    """The shape, or None for an unknown rank."""
    shape = value.shape
    return None if shape is None else tuple([dim if isinstance(dim, int) else dim.value or "?" for dim in shape.dims])


def shape(value: Value) -> Dims:
    """The shape, for a rule that cannot do without the rank."""
    if (found := dims(value)) is None:
        raise Unsupported(f"the rank of {value.name!r} is not known", FIX_SHAPES)
    return found


def rank(value: Value) -> int:
    return len(shape(value))


def size(value: Value, axis: int) -> int:
    """One dim, for a rule that cannot do without it."""
    if not isinstance(dim := shape(value)[axis], int):
        raise Unsupported(f"the size of axis {axis} of {value.name!r} is not known", FIX_SHAPES)
    return dim


def stated_dims(value: Value) -> tuple[int | str | None, ...] | None:
    """The shape as a file should state it: the source's names stay, and our symbols are unknown dims."""
    found = dims(value)
    return None if found is None else tuple(None if isinstance(d, str) and d.startswith("?") else d for d in found)


def dtype(value: Value) -> np.dtype[Any]:
    if value.dtype is None:
        raise Unsupported(f"the dtype of {value.name!r} is not known")
    return value.dtype.numpy()


def is_constant(value: Value) -> bool:
    return value.const_value is not None


def constant(value: Value | None) -> Array | None:
    return None if value is None or value.const_value is None else value.const_value.numpy()


def required(value: Value | None, what: str) -> Array:
    """A constant's array, for a rule that cannot take `what` from run time."""
    if (array := constant(value)) is None:
        raise Unsupported(f"its {what} must be constant", f"{FIX_SHAPES}, or cut the graph around it")
    return array


def ints(value: Value | None, what: str) -> list[int]:
    """`required`, as a flat list."""
    return [int(item) for item in required(value, what).ravel()]


def attributes(node: ir.Node) -> dict[str, Any]:
    """As `Builder.op` takes them: numbers, text, lists, arrays and graphs."""
    return {name: _plain(attribute.value) for name, attribute in node.attributes.items()}


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(value)
    return value.numpy() if hasattr(value, "numpy") else value


def operand(node: ir.Node, position: int) -> Value:
    """An input that the op requires."""
    value = node.inputs[position]
    assert value is not None
    return value


def producer(value: Value | None, op_type: str) -> ir.Node | None:
    """The node that makes `value`, if it is an `op_type`."""
    node = None if value is None else value.producer()
    return node if node is not None and node.op_type == op_type else None


def has_one_use(value: Value) -> bool:
    return len(value.uses()) == 1 and not value.is_graph_output()


def bodies(node: ir.Node) -> list[ir.Graph]:
    if node.op_type not in _WITH_BODIES:  # every pass asks this of every node
        return []
    return [a.value for a in node.attributes.values() if a.type == ir.AttributeType.GRAPH]


def walk(graph: ir.Graph) -> Iterator[ir.Node]:
    """Every node, each after the nodes of its bodies. Nodes may be replaced on the way."""
    for node in list(graph):
        for body in bodies(node):
            yield from walk(body)
        yield node
