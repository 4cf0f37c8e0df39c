"""A module for each spelling of a slice. A new dialect is one module and one row of `_MODULES`.

`encode(index, shape)` gives the `Step`s that do the same in turn, or raises `Inexpressible`.
`decode(params, shape)` reads the op's fields, under the dialect's own names, into an index. A list in `params` may
hold `Runtime` values. `FIELDS` says what those fields hold. A dialect that is only written has neither.
"""

import importlib
from types import ModuleType

from sliceconv.errors import SliceconvError

_MODULES = {
    "numpy": "numpy",
    "tf": "tf",
    "tf-slice": "tf_slice",
    "onnx": "onnx",
    "openvino": "openvino",
    "openvino-slice": "openvino_slice",
    "openvino-mo": "openvino_mo",
    "tract": "tract",
    "nnef": "nnef",
    "prune": "prune",
    "nd4j": "nd4j",
}

NAMES = tuple(_MODULES)


def load(name: str) -> ModuleType:
    if name not in _MODULES:
        raise SliceconvError(f"{name!r} is no dialect. The dialects are {', '.join(NAMES)}")
    return importlib.import_module(f"{__name__}.{_MODULES[name]}")
