"""What converters do to a name, undone."""

import re

_CALL = re.compile(r"(^|(?<=/))(Stateful)?PartitionedCall(_\d+)?/")
_DECORATION = re.compile(r"^serving_default_|(_raw_output_)?(__\d+)*(:0)?$")


def plain_name(name: str) -> str:
    """Without TensorFlow's `:0` and the calls of a SavedModel, or the number that tf2onnx appends."""
    return _DECORATION.sub("", _CALL.sub("", name))


def plain_scope(scope: str) -> str:
    """TensorFlow numbers a function anew with each export."""
    return re.sub(r"(_\d+)+$", "", scope)
