"""Drive OpenVINO's ONNX frontend and its serializer."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from sliceconv import telemetry
from sliceconv.emitters.common import Written
from sliceconv.errors import SliceconvError
from sliceconv.formats.mapped import release
from sliceconv.graph.slicing import DOMAIN
from sliceconv.graph.values import Value, required
from sliceconv.slices.dialects.common import MASKS

telemetry.switch_off()

import openvino as ov  # noqa: E402
from openvino.frontend import FrontEndManager  # noqa: E402
from openvino.frontend.onnx import ConversionExtension  # noqa: E402


def convert(proto: onnx.ModelProto, weights: list[Value], ends: Written) -> Any:
    def weight(node: Any) -> list[Any]:
        array = required(weights[node.get_attribute("number")], "value")
        packed = np.require(array, requirements=["C", "W"])
        if packed is not array:
            release(array)
        return ov.op.Constant(packed, shared_memory=True).outputs()

    def strided_slice(node: Any) -> list[Any]:
        masks = {name: node.get_attribute(name) for name in MASKS}
        return ov.opset1.strided_slice(*map(node.get_input, range(4)), **masks).outputs()

    frontend = FrontEndManager().load_by_framework("onnx")
    frontend.add_extension(ConversionExtension("Weight", DOMAIN, weight))
    frontend.add_extension(ConversionExtension("StridedSlice", DOMAIN, strided_slice))
    try:
        model = frontend.convert(frontend.load(io.BytesIO(proto.SerializeToString())))
    except Exception as error:
        raise SliceconvError(f"OpenVINO cannot express the model: {error}") from error
    return model


def save(model: Any, path: Path, fp16: bool) -> None:
    ov.save_model(model, path, compress_to_fp16=fp16)
