"""The types and shapes of one node's results, from ONNX's own rules."""

from collections.abc import Sequence
from functools import cache, lru_cache

import onnx
import onnx_ir as ir

from sliceconv.errors import SliceconvError, Unsupported
from sliceconv.graph.values import Dims, Value, dims

OpenDims = Sequence[int | str | None] | None
Inferred = tuple[ir.TypeProtocol | None, OpenDims]

_SMALL = 64  # elements; no shape, axis or scale list is longer


@cache
def schema(op_type: str, opset: int) -> onnx.defs.OpSchema:
    try:
        return onnx.defs.get_schema(op_type, opset)
    except onnx.defs.SchemaError:
        raise Unsupported(f"ONNX's opset {opset} has no op {op_type}") from None


def vocabulary() -> list[str]:
    """ONNX's own ops, but for the one whose body is neither a loop nor a branch."""
    return sorted({schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain} - {"SequenceMap"})


def is_small(value: Value) -> bool:
    return value.const_value is not None and value.const_value.size <= _SMALL


def infer(
    op_type: str, opset: int, inputs: Sequence[Value | None], attributes: Sequence[ir.Attr], count: int
) -> list[Inferred]:
    """Raises if the inputs or attributes do not fit the op."""
    if any(value is not None and value.type is None for value in inputs):
        return [(None, None)] * count  # they come from an op of another domain
    names = ["" if value is None else f"i{at}" for at, value in enumerate(inputs)]
    node = onnx.NodeProto(op_type=op_type, input=names, output=[f"o{at}" for at in range(count)])
    for attribute in attributes:
        ir.serde.serialize_attribute_into(node.attribute.add(), attribute)
    given = {name: value for name, value in zip(names, inputs, strict=True) if value is not None}
    types = {name: _type_proto(value) for name, value in given.items()}
    data = {name: _tensor_proto(value) for name, value in given.items() if is_small(value)}
    if op_type in ("AveragePool", "LpPool", "MaxPool"):
        opset = max(opset, 22)  # only since then does the rule drop a window that starts in the padding, as runtimes do
    try:
        found = onnx.shape_inference.infer_node_outputs(
            schema(op_type, opset), node, types, data, opset_imports=[onnx.OperatorSetIdProto(version=opset)]
        )
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
        raise SliceconvError(f"it is not valid as ONNX's {op_type}: {' '.join(str(error).split())}") from error
    return [from_type_proto(found[name]) if name in found else (None, None) for name in node.output]


def from_type_proto(proto: onnx.TypeProto) -> Inferred:
    if not proto.HasField("tensor_type"):
        return ir.serde.deserialize_type_proto_for_type(proto), None
    tensor = proto.tensor_type
    kind = tensor_type(tensor.elem_type) if tensor.elem_type else None
    if not tensor.HasField("shape"):
        return kind, None
    return kind, [d.dim_value if d.HasField("dim_value") else d.dim_param or None for d in tensor.shape.dim]


@cache
def tensor_type(code: int) -> ir.TensorType:
    return ir.TensorType(ir.DataType(code))


def _type_proto(value: Value) -> onnx.TypeProto:
    if isinstance(value.type, ir.TensorType):
        return _tensor_type_proto(value.type.dtype, dims(value))
    assert value.type is not None
    return ir.serde.serialize_type(value.type)


@lru_cache(maxsize=4096)
def _tensor_type_proto(code: int, shape: Dims | None) -> onnx.TypeProto:
    return onnx.helper.make_tensor_type_proto(code, shape)


def _tensor_proto(value: Value) -> onnx.TensorProto:
    assert value.const_value is not None
    return onnx.numpy_helper.from_array(value.const_value.numpy())
