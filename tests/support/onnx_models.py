"""Small ONNX models for tests, from ONNX's own text syntax."""

import numpy as np
import onnx
import onnx.parser
from onnx import helper


def write_onnx(path, text, opset=18, **weights):
    """`text` is a graph such as `g (float[2] x) => (float[2] y) { y = Relu(x) }`; `weights` are its initializers."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]> {text}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in weights.items())
    onnx.save(model, path)
    return path


def write_node(path, op, inputs, opset=18, outputs=1, dynamic=False, **attributes):
    """A model of one node. An input in a `Fed` is fed; any other is a constant. Gives the feeds."""
    arrays = {f"i{at}": np.asarray(getattr(item, "array", item)) for at, item in enumerate(inputs) if item is not None}
    feeds = {f"i{at}": item.array for at, item in enumerate(inputs) if isinstance(item, Fed)}
    names = [f"o{at}" for at in range(outputs)]
    operands = ["" if item is None else f"i{at}" for at, item in enumerate(inputs)]
    graph = helper.make_graph(
        [helper.make_node(op, operands, names, "node", **attributes)],
        "case",
        [
            helper.make_tensor_value_info(
                name, helper.np_dtype_to_tensor_dtype(array.dtype), [None] * array.ndim if dynamic else array.shape
            )
            for name, array in feeds.items()
        ],
        [onnx.ValueInfoProto(name=name) for name in names],
        [onnx.numpy_helper.from_array(array, name) for name, array in arrays.items() if name not in feeds],
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10), path)
    return feeds


class Fed:
    def __init__(self, values, dtype=None):
        self.array = np.asarray(values, dtype)


def noise(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def fed(*shape):
    return Fed(noise(*shape))
