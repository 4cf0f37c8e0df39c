"""Read a TensorFlow GraphDef or SavedModel."""

from sliceconv.readers.tensorflow import ops
from sliceconv.readers.tensorflow.reader import read

__all__ = ["read", "supported_ops"]


def supported_ops() -> list[str]:
    return ops.supported()
