"""Small ONNX models for tests, from ONNX's own text syntax."""

import onnx
import onnx.parser


def write_onnx(path, text, opset=18, **weights):
    """`text` is a graph such as `g (float[2] x) => (float[2] y) { y = Relu(x) }`; `weights` are its initializers."""
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]> {text}')
    model.graph.initializer.extend(onnx.numpy_helper.from_array(array, name) for name, array in weights.items())
    onnx.save(model, path)
    return path
