"""The TensorFlow messages that tensorboard's copy of the schema lacks."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from tensorboard.compat.proto import meta_graph_pb2, tensor_shape_pb2, versions_pb2

_Field = descriptor_pb2.FieldDescriptorProto
_PACKAGE = "sliceconv.tensorflow"

# From tensorflow/core/protobuf/saved_model.proto and tensor_bundle.proto: each field's name, number and type.
_MESSAGES: dict[str, list[tuple[str, int, Any]]] = {
    "SavedModel": [
        ("saved_model_schema_version", 1, _Field.TYPE_INT64),
        ("meta_graphs", 2, [meta_graph_pb2.MetaGraphDef]),
    ],
    "BundleHeader": [
        ("num_shards", 1, _Field.TYPE_INT32),
        ("endianness", 2, _Field.TYPE_INT32),
        ("version", 3, versions_pb2.VersionDef),
    ],
    "BundleEntry": [
        ("dtype", 1, _Field.TYPE_INT32),
        ("shape", 2, tensor_shape_pb2.TensorShapeProto),
        ("shard_id", 3, _Field.TYPE_INT32),
        ("offset", 4, _Field.TYPE_INT64),
        ("size", 5, _Field.TYPE_INT64),
        ("crc32c", 6, _Field.TYPE_FIXED32),
        ("slices", 7, [_Field.TYPE_BYTES]),
    ],
}


def _declare() -> dict[str, Any]:
    imports = [module.DESCRIPTOR.name for module in (meta_graph_pb2, tensor_shape_pb2, versions_pb2)]
    file = descriptor_pb2.FileDescriptorProto(
        name="sliceconv/tensorflow.proto", package=_PACKAGE, syntax="proto3", dependency=imports
    )
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, number, kind in fields:
            field = message.field.add(name=name, number=number, label=_Field.LABEL_OPTIONAL)
            if isinstance(kind, list):
                field.label, (kind,) = _Field.LABEL_REPEATED, kind
            if isinstance(kind, int):
                field.type = kind  # type: ignore[assignment]
            else:
                field.type, field.type_name = _Field.TYPE_MESSAGE, f".{kind.DESCRIPTOR.full_name}"
    declared = descriptor_pool.Default().AddSerializedFile(file.SerializeToString())
    return {name: message_factory.GetMessageClass(declared.message_types_by_name[name]) for name in _MESSAGES}


_classes = _declare()
SavedModel, BundleHeader, BundleEntry = _classes["SavedModel"], _classes["BundleHeader"], _classes["BundleEntry"]
