"""A SavedModel with one `serving_default` signature."""

from pathlib import Path

from sliceconv.emitters.common import Written
from sliceconv.emitters.tensorflow.graph import Graph, Tensor, reachable
from sliceconv.emitters.tensorflow.proto import Serializer, fill_shape, type_code
from sliceconv.formats.tensorflow.file import TensorFlowFile
from sliceconv.formats.tensorflow.messages import SavedModel


def write(g: Graph, inputs: list[Tensor], outputs: list[Tensor], keys: Written, path: Path) -> Written:
    proto = SavedModel(saved_model_schema_version=1)
    meta = proto.meta_graphs.add()
    meta.meta_info_def.tags.append("serve")
    ends = [tensor.node for tensor in inputs + outputs]
    serializer = Serializer(meta.graph_def, reachable(ends, 0), ends)
    signature = meta.signature_def["serving_default"]
    signature.method_name = "tensorflow/serving/predict"
    for infos, names, tensors in ((signature.inputs, keys.inputs, inputs), (signature.outputs, keys.outputs, outputs)):
        for name, tensor in zip(names, tensors, strict=True):
            infos[name].Clear()
            infos[name].name, infos[name].dtype = serializer.tensor_name(tensor), type_code(tensor.dtype)
            fill_shape(infos[name].tensor_shape, tensor.dims)
    (path / "variables").mkdir(parents=True)
    TensorFlowFile(proto, serializer.blobs).save(path / "saved_model.pb")
    return keys
