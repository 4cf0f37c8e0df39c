"""Read ONNX of any opset."""

from sliceconv.graph.inference import vocabulary as supported_ops
from sliceconv.readers.onnx.reader import read

__all__ = ["read", "supported_ops"]
