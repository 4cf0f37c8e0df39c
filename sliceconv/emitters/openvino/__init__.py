"""Write OpenVINO IR. Its ONNX frontend converts the ordinary ops; slices and weights are ours."""

from pathlib import Path

import onnx

from sliceconv.emitters.common import Options, Written, require_input_ranks
from sliceconv.emitters.onnx.proto import Serializer
from sliceconv.emitters.openvino import frontend
from sliceconv.emitters.openvino.slices import add_slice
from sliceconv.emitters.slice_steps import lower_slices
from sliceconv.graph.model import Model
from sliceconv.graph.slicing import DOMAIN
from sliceconv.graph.values import Value
from sliceconv.slices.dialects import openvino as dialect


def supported_ops() -> list[str]:
    return []


def write(model: Model, path: Path, options: Options) -> Written:
    require_input_ranks(model, "OpenVINO")
    lower_slices(model, dialect.encode, add_slice)
    weights: list[Value] = []

    def place_weight(graph: onnx.GraphProto, name: str, value: Value) -> None:
        graph.node.append(onnx.helper.make_node("Weight", [], [name], name, domain=DOMAIN, number=len(weights)))
        weights.append(value)

    serializer = Serializer(model, place_weight, with_shapes=False)
    if not any(entry.domain == DOMAIN for entry in serializer.proto.opset_import):
        serializer.proto.opset_import.add(domain=DOMAIN, version=1)
    frontend.save(frontend.convert(serializer.proto, weights, serializer.written), path, options.fp16)
    return serializer.written
