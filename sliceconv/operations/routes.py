"""The reader and the emitter of each format, imported only when they are used."""

import importlib
from collections.abc import Sequence
from types import ModuleType

from sliceconv.formats.detect import Format

_PACKAGES: dict[Format, str] = {"onnx": "onnx", "openvino": "openvino", "tf": "tensorflow", "saved-model": "tensorflow"}


def reader(format: Format) -> ModuleType:
    return importlib.import_module(f"sliceconv.readers.{_PACKAGES[format]}")


def emitter(format: Format) -> ModuleType:
    return importlib.import_module(f"sliceconv.emitters.{_PACKAGES[format]}")


def supported_ops(formats: Sequence[Format] = ()) -> dict[str, dict[str, list[str]]]:
    """For each format, the ops that its reader and its emitter have rules for."""
    chosen = formats or ("tf", "onnx", "openvino")
    return {f: {"read": reader(f).supported_ops(), "write": emitter(f).supported_ops()} for f in chosen}
