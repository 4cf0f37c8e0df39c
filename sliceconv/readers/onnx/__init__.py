"""Read ONNX of any opset."""

import onnx

from sliceconv.readers.onnx.reader import read
from sliceconv.readers.onnx.upgrades import UPGRADES

__all__ = ["read", "supported_ops"]


def supported_ops() -> list[str]:
    return sorted({schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain} | set(UPGRADES))
