"""ONNX's container."""
