"""Look a model over before its runtime gets it: a runtime says little about a damaged file, or crashes on it."""

from dataclasses import dataclass
from typing import Any

from sliceconv.formats.detect import Source
from sliceconv.formats.order import dependency_order

_RANDOM_WORDS = ("Random", "Multinomial", "Bernoulli", "TruncatedNormal")


@dataclass(frozen=True)
class Survey:
    ops: set[str]
    own_outputs: tuple[str, ...] = ()
    """Of a GraphDef, which does not state them."""

    @property
    def random_ops(self) -> set[str]:
        return set(filter(is_random, self.ops))


def is_random(op: str) -> bool:
    return any(word in op for word in _RANDOM_WORDS)


def survey(source: Source) -> Survey:
    return {"onnx": _onnx, "openvino": _openvino}.get(source.format, _tensorflow)(source)


def _onnx(source: Source) -> Survey:
    from sliceconv.formats.onnx.file import graphs, load

    file = load(source.path)
    file.check_external_data()
    return Survey({node.op_type for graph in graphs(file.model) for node in graph.node})


def _openvino(source: Source) -> Survey:
    from sliceconv.formats.openvino.file import load

    file = load(source.path)
    layers = [layer for graph in file.graphs() for layer in graph.layers.values()]
    dependency_order(layers, lambda layer: [output.layer for output in layer.sources], lambda layer: layer.name)
    for layer in layers:
        if layer.type == "Const" and layer.attributes.get("element_type") != "string":
            file.array(layer)
    return Survey({layer.type for layer in layers})


def _tensorflow(source: Source) -> Survey:
    from sliceconv.formats.tensorflow.file import load

    graphs = load(source).graphs()
    nodes: list[Any] = [node for graph in graphs for node in graph.node]
    used = {name.lstrip("^").partition(":")[0] for node in nodes for name in node.input}
    outputs = tuple(f"{node.name}:0" for node in nodes if node.name not in used and node.input and node.op != "NoOp")
    nodes += [node for graph in graphs for function in graph.library.function for node in function.node_def]
    return Survey({node.op for node in nodes}, outputs if source.format == "tf" else ())
