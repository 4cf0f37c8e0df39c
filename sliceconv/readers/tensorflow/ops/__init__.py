"""The rules, a module for each family of ops. Importing a module registers its rules."""

from sliceconv.readers.tensorflow.frames import INSIDE_LOOP
from sliceconv.readers.tensorflow.library import CALLS
from sliceconv.readers.tensorflow.node import RULES
from sliceconv.readers.tensorflow.ops import (  # noqa: F401
    blocks,
    branches,
    complex_numbers,
    convolution,
    detection,
    elementwise,
    fourier,
    gathering,
    linear,
    lists,
    loops,
    normalization,
    pooling,
    quantization,
    recurrent,
    reductions,
    resizing,
    shapes,
    slices,
    sources,
)

_READ_AS_STRUCTURE = (
    *CALLS,
    "Assert",
    "Enter",
    "Exit",
    "IdentityN",
    "LoopCond",
    "NextIteration",
    "NoOp",
    "Placeholder",
)


def supported() -> list[str]:
    return sorted({*RULES, *_READ_AS_STRUCTURE} - {INSIDE_LOOP})
