"""How IR spells dims and element types, and how the .bin packs the narrow types."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from sliceconv.errors import SliceconvError, Unsupported


class Interval(NamedTuple):
    """A dim that is not fixed. `high` is inclusive, and None for no bound."""

    low: int = 0
    high: int | None = None


Dim = int | Interval

_TYPES: dict[str, Any] = {
    "boolean": np.bool_,
    "bf16": ml_dtypes.bfloat16,
    "f8e4m3": ml_dtypes.float8_e4m3fn,
    "f8e5m2": ml_dtypes.float8_e5m2,
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}
_PACKED: dict[str, tuple[int, Any]] = {"u1": (1, np.uint8), "u4": (4, np.uint8), "i4": (4, np.int8)}
"""Bits of an element, and the type that it is unpacked to."""
_ALIASES = {"bool": "boolean", "bin": "u1", "fp16": "f16", "fp32": "f32", "fp64": "f64"}


def parse_dim(text: str) -> Dim:
    """`3`, `?`, `-1`, `1..5`, `2..` or `..5`."""
    low, dots, high = (part.strip() for part in text.partition(".."))
    if not dots and low in ("?", "-1"):
        return Interval()
    if not (dots or low) or not all(part.isdecimal() and len(part) < 20 for part in (low, high) if part):
        raise SliceconvError(f"{text[:40]!r} is no dim")
    return int(low) if low and (not dots or low == high) else Interval(int(low or 0), int(high) if high else None)


def parse_shape(text: str) -> tuple[Dim, ...] | None:
    """None for an unknown rank."""
    text = text.strip("[] ")
    return None if text == "..." else tuple(parse_dim(word) for word in text.split(",") if text)


def element_type(name: str) -> np.dtype[Any]:
    """Takes an `element_type` such as "f32", or a port's `precision` such as "FP32"."""
    if _canonical(name) in ("", "dynamic", "undefined", "unspecified"):
        raise Unsupported("the model does not say what its element type is", "Export it again with its input types")
    if (kind := _TYPES.get(_canonical(name))) is None:
        raise Unsupported(f"the element type {name!r} is not covered", "Export the model with another type")
    return np.dtype(kind)


def size(name: str, count: int) -> int:
    """The bytes that `count` elements take."""
    packed = _PACKED.get(_canonical(name))
    return count * element_type(name).itemsize if packed is None else -(-count * packed[0] // 8)


def unpacked_type(name: str) -> np.dtype[Any] | None:
    """For a type narrower than a byte, the one that `unpack` copies it into."""
    packed = _PACKED.get(_canonical(name))
    return None if packed is None else np.dtype(packed[1])


def unpack(content: memoryview, name: str, shape: Sequence[int]) -> NDArray[Any]:
    packed = _PACKED.get(_canonical(name))
    flat = np.frombuffer(content, element_type(name) if packed is None else packed[1])
    if packed is not None:
        # Bits lie highest first, and halves of a byte lowest first. A signed shift keeps the sign.
        flat = np.unpackbits(flat) if packed[0] == 1 else np.stack([(flat << 4) >> 4, flat >> 4], axis=1).ravel()
    try:
        return flat[: np.prod(shape, dtype=np.int64)].reshape(shape)
    except (OverflowError, ValueError) as error:
        raise SliceconvError(f"its shape is too large ({error})") from error


def _canonical(name: str) -> str:
    return _ALIASES.get(name.lower(), name.lower())
