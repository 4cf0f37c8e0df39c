"""ONNX's schema is proto2, which hands over bytes for a name that is no UTF-8. As proto3, the parser refuses it."""

from functools import cache
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError
from onnx import ModelProto

from sliceconv.errors import SliceconvError


def check_names(model: ModelProto) -> None:
    try:
        _strict_model().FromString(model.SerializeToString())
    except DecodeError as error:
        raise SliceconvError(
            "a name in it is not UTF-8 text, so it is probably damaged. Copy or export it again"
        ) from error


@cache
def _strict_model() -> Any:
    schema = descriptor_pb2.FileDescriptorProto.FromString(ModelProto.DESCRIPTOR.file.serialized_pb)
    schema.syntax = "proto3"
    for message in schema.message_type:
        for field in message.field:
            if field.name == "doc_string":  # it may hold a traceback, in the encoding of the exporter's machine
                field.type = field.TYPE_BYTES
    declared = descriptor_pool.DescriptorPool().AddSerializedFile(schema.SerializeToString())
    return message_factory.GetMessageClass(declared.message_types_by_name["ModelProto"])
