"""Which elements two slices pick from one input, as a strip of cells for each axis."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from sliceconv.slices.counterexample import Counterexample, Picked

_WHOLE_AXIS = 16
"""A longer axis is drawn only at its ends and at those of each slice."""


@dataclass(frozen=True)
class Cell:
    """What one side does with one column."""

    takes: Literal["all", "some", "none"]
    place: int | None
    """Where a single element lands on this axis of the result."""
    alone: bool
    """The other side does not take it."""


@dataclass(frozen=True)
class Strip:
    """A column is one position on the axis, or a stretch of them drawn as one. An invalid side has no cells."""

    axis: int
    size: int
    differs: bool
    columns: list[range]
    left: list[Cell] | None
    right: list[Cell] | None

    @property
    def has_partial_cells(self) -> bool:
        return any(cell.takes == "some" for cells in (self.left, self.right) for cell in cells or ())


def strips(example: Counterexample) -> list[Strip]:
    """One for each axis that a side does not take whole and in order."""
    found = []
    for axis, size in enumerate(example.shape):
        left, right = _positions(example.left, axis), _positions(example.right, axis)
        valid = [taken for taken in (left, right) if taken is not None]
        if any(taken != range(size) for taken in valid):
            columns = _columns(size, valid)
            cells = _cells(columns, left, right), _cells(columns, right, left)
            found.append(Strip(axis, size, len(set(valid)) == 2, columns, *cells))
    return found


def _positions(side: Picked | None, axis: int) -> range | None:
    return None if side is None else side.positions[axis]


def _columns(size: int, sides: list[range]) -> list[range]:
    # Two ranges that differ do so in their first two elements, or in their last.
    shown = {0, size - 1}.union(*((*taken[:3], *taken[-2:]) for taken in sides))
    edges = range(size + 1) if size <= _WHOLE_AXIS else sorted(shown | {position + 1 for position in shown})
    return [range(start, stop) for start, stop in pairwise(edges)]


def _cells(columns: list[range], taken: range | None, other: range | None) -> list[Cell] | None:
    if taken is None:
        return None
    cells = []
    for column in columns:
        count = _count(taken, column)
        takes: Literal["all", "some", "none"] = "none" if not count else "all" if count == len(column) else "some"
        place = taken.index(column.start) if count == len(column) == 1 else None
        cells.append(Cell(takes, place, count > 0 and other is not None and not _count(other, column)))
    return cells


def _count(taken: range, column: range) -> int:
    rising = taken if taken.step > 0 else taken[::-1]
    return bisect_left(rising, column.stop) - bisect_left(rising, column.start)
