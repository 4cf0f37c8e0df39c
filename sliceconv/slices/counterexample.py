"""An input shape on which two slices part, and what each takes from it."""

from dataclasses import dataclass
from itertools import islice, product
from math import prod
from typing import Any

from sliceconv.slices.shapes import shape_text

SHOWN = 12
"""How many elements a counterexample lists."""


@dataclass(frozen=True, slots=True)
class Picked:
    """What a slice takes from one input: the result's shape, and the positions on each axis of the input."""

    input_shape: tuple[int, ...]
    shape: tuple[int, ...]
    positions: tuple[range, ...]

    @property
    def count(self) -> int:
        return prod(self.shape)

    @property
    def elements(self) -> tuple[int, ...]:
        """The first `SHOWN` elements of the result, where the input is `arange` in its shape."""
        strides = [prod(self.input_shape[axis + 1 :]) for axis in range(len(self.input_shape))]
        places = islice(product(*(taken[:SHOWN] for taken in self.positions)), SHOWN)
        return tuple(sum(at * stride for at, stride in zip(place, strides, strict=True)) for place in places)

    def positions_text(self, axis: int) -> str:
        """`[0, 2, 4, ..., 98]`"""
        taken = self.positions[axis]
        return f"[{', '.join(map(str, taken if len(taken) <= SHOWN else [*taken[:3], '...', taken[-1]]))}]"


@dataclass(frozen=True, slots=True)
class Counterexample:
    """`left` or `right` is None where that slice is invalid on `shape`."""

    shape: tuple[int, ...]
    left: Picked | None
    right: Picked | None

    @property
    def axis(self) -> int | None:
        """The first axis of the input on which they take other positions. None if only validity or shape parts them."""
        if self.left is None or self.right is None:
            return None
        pairs = enumerate(zip(self.left.positions, self.right.positions, strict=True))
        return next((axis for axis, (left, right) in pairs if left != right), None)

    def describe(self, side: Picked | None) -> str:
        """`takes [1, 2] on axis 0 and gives shape [2]`, for `self.left` or `self.right`."""
        if side is None:
            return "is invalid"
        takes = "" if self.axis is None else f"takes {side.positions_text(self.axis)} on axis {self.axis} and "
        return f"{takes}gives shape {shape_text(side.shape)}"

    def __str__(self) -> str:
        return f"on shape {shape_text(self.shape)}, left {self.describe(self.left)}; right {self.describe(self.right)}"

    def to_json(self) -> dict[str, Any]:
        sides = {"left": self._side_json(self.left), "right": self._side_json(self.right)}
        return {"shape": list(self.shape), "axis": self.axis, **sides}

    def _side_json(self, side: Picked | None) -> dict[str, Any]:
        if side is None:
            return {"valid": False}
        return {
            "valid": True,
            "shape": list(side.shape),
            "count": side.count,
            "elements": list(side.elements),
            "positions": None if self.axis is None else list(side.positions[self.axis][:SHOWN]),
        }
