"""Composite ONNX ops restated in primitive ones, for a target or an opset that lacks them."""

from collections.abc import Iterable, Mapping

from sliceconv.errors import about_node
from sliceconv.graph.decompositions import (  # noqa: F401 (they fill the table)
    activations,
    matrices,
    normalizations,
    pools,
    quantization,
    recurrent,
    sampling,
    signal,
)
from sliceconv.graph.decompositions.table import DECOMPOSITIONS, Decomposition, Rewriter
from sliceconv.graph.editing import replace
from sliceconv.graph.model import Model
from sliceconv.graph.values import Value, attributes, walk

__all__ = ["DECOMPOSITIONS", "decompose", "expand"]


def decompose(model: Model, ops: Iterable[str]) -> None:
    expand(model, {op: DECOMPOSITIONS[op] for op in ops})


def expand(model: Model, rules: Mapping[str, Decomposition]) -> None:
    """Apply `rules` until no node has one, since what one rule builds may be another's op."""
    while due := [node for node in walk(model.graph) if node.op_type in rules and not node.domain]:
        for node in due:
            with about_node(node.name, node.op_type):
                results = rules[node.op_type](Rewriter(model, node), *node.inputs, **attributes(node))
                replace(node, [results] if isinstance(results, Value) else results[: len(node.outputs)])
