"""The one graph between all formats: ONNX's operators from opset 18, plus one node that holds a canonical slice."""
