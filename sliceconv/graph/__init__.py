"""The one graph that every conversion passes through: ONNX's ops, and a node that holds a canonical slice."""

from sliceconv.graph.startup import import_onnx_ir

import_onnx_ir()
