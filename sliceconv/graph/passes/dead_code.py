"""Remove the nodes that no output depends on."""

import onnx_ir as ir

from sliceconv.graph.editing import is_unused, remove
from sliceconv.graph.model import Model
from sliceconv.graph.values import bodies


def remove_dead_code(model: Model) -> None:
    _sweep(model.graph)


def _sweep(graph: ir.Graph) -> None:
    for node in list(reversed(graph)):
        if is_unused(node):
            remove(node)
        else:
            for body in bodies(node):
                _sweep(body)
