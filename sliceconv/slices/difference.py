"""Say how two slices differ: their fields side by side, the ones at fault, and an input that shows it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any

from sliceconv.errors import Inexpressible, InvalidSlice
from sliceconv.slices.axes import full_rank
from sliceconv.slices.counterexample import Counterexample
from sliceconv.slices.equality import first_difference
from sliceconv.slices.index import FULL, Entry, Index, Length, NewAxis, Pick, Range, Rest, Runtime
from sliceconv.slices.normal import normal_form
from sliceconv.slices.shapes import SIZE_LIMIT, Dim, Shape, with_dims
from sliceconv.slices.text import entry_text, scalar_text

_KIND_MASKS = {Rest: "ellipsis_mask", NewAxis: "new_axis_mask", Pick: "shrink_axis_mask"}
FIELDS = ("begin", "end", "strides", "begin_mask", "end_mask", *_KIND_MASKS.values())

Column = Entry | None
"""None where only the other side has an entry: a new axis, or one past this side's last."""


@dataclass(frozen=True, slots=True)
class Field:
    """One of `FIELDS`, `range_rule` or `axes`, on the aligned entry at `entry`."""

    name: str
    entry: int


@dataclass(frozen=True, slots=True)
class Explanation:
    """`left` and `right` have one length. There is no counterexample where a value comes at run time."""

    left: tuple[Column, ...]
    right: tuple[Column, ...]
    fields: tuple[Field, ...]
    counterexample: Counterexample | None
    inverted_masks: bool
    """Whether inverting begin_mask and end_mask on one side would explain the difference."""

    def to_json(self) -> dict[str, Any]:
        return {
            "left": masks(self.left),
            "right": masks(self.right),
            "fields": [{"name": field.name, "entry": field.entry} for field in self.fields],
            "counterexample": self.counterexample and self.counterexample.to_json(),
            "inverted_masks": self.inverted_masks,
        }


def masks(side: tuple[Column, ...]) -> dict[str, list[int | str | None]]:
    """The `entries` as text, and a list for each of `FIELDS`. None is a value that the entry ignores."""
    values = [{} if entry is None else _values(entry) for entry in side]
    texts: list[int | str | None] = [None if entry is None else entry_text(entry) for entry in side]
    return {"entries": texts} | {name: [found.get(name) for found in values] for name in FIELDS}


def explain(left: Index, right: Index, shape: Shape, *, where_valid: bool = False) -> Explanation | None:
    """None if they are equal, as in `first_difference`. Run-time values are equal where their `Runtime`s are.

    Give the indexes as they were decoded: a normal form no longer shows which bounds were masked.
    """
    counterexample = None
    if left.is_static and right.is_static:
        if (counterexample := first_difference(left, right, shape, where_valid=where_valid)) is None:
            return None
    elif _equal_at_run_time(left, right, shape, where_valid):
        return None
    if shape is None and counterexample:
        shape = (None,) * len(counterexample.shape)
    if [type(entry) for entry in left.entries] != [type(entry) for entry in right.entries] or left.axes != right.axes:
        left, right = _spread(left, shape), _spread(right, shape)
    pairs = list(_aligned(left, right))
    dims = _dims(pairs, shape) if left.axes is None and right.axes is None else [None] * len(pairs)
    fields = [Field(name, at) for at, pair in enumerate(pairs) for name in _fields(*pair, dims[at])]
    axes = enumerate(zip_longest(left.axes or (), right.axes or ()))
    fields += [Field("axes", at) for at, (one, other) in axes if one != other]
    inverted = left.axes == right.axes and all(_inverted(*pair) for pair in pairs)
    return Explanation(tuple(p[0] for p in pairs), tuple(p[1] for p in pairs), tuple(fields), counterexample, inverted)


def _spread(index: Index, shape: Shape) -> Index:
    """The full-rank form, where there is one."""
    try:
        return index if shape is None else full_rank(index, len(shape))
    except (Inexpressible, InvalidSlice):
        return index


def _equal_at_run_time(left: Index, right: Index, shape: Shape, where_valid: bool) -> bool:
    """The entries with run-time values must be the same on the same axes. The others compare as usual."""
    left, right = (_spread(normal_form(side), shape) for side in (left, right))
    if left.axes is not None or right.axes is not None:
        return left == right
    moving = [{axis: e for e, axis in side.with_axes() if not _is_static(e)} for side in (left, right)]
    if moving[0] != moving[1]:
        return False
    left, right = (Index(tuple(map(_stand_in, side.entries))) for side in (left, right))
    return first_difference(left, right, shape, where_valid=where_valid) is None


def _is_static(entry: Entry) -> bool:
    return Index((entry,)).is_static


def _stand_in(entry: Entry) -> Entry:
    return entry if _is_static(entry) else Pick(0) if isinstance(entry, Pick) else FULL


def _aligned(left: Index, right: Index) -> Iterator[tuple[Column, Column]]:
    ones, others = list(left.entries), list(right.entries)
    while ones or others:
        new = [bool(side) and isinstance(side[0], NewAxis) for side in (ones, others)]
        yield (
            ones.pop(0) if ones and (new[0] or not new[1]) else None,
            others.pop(0) if others and (new[1] or not new[0]) else None,
        )


def _dims(pairs: list[tuple[Column, Column]], shape: Shape) -> list[Dim]:
    try:
        return [dim for _, dim in with_dims(Index(tuple(one or other or FULL for one, other in pairs)), shape)]
    except InvalidSlice:
        return [None] * len(pairs)


def _values(entry: Entry) -> dict[str, int | str | None]:
    values: dict[str, Any] = {mask: int(isinstance(entry, kind)) for kind, mask in _KIND_MASKS.items()}
    values |= {"begin_mask": 0, "end_mask": 0}
    if isinstance(entry, Pick):
        values["begin"] = entry.index
    elif isinstance(entry, Range):
        stop = f"begin+{scalar_text(entry.stop.size)}" if isinstance(entry.stop, Length) else entry.stop
        values |= {"begin": entry.start, "end": stop, "strides": entry.step}
        values |= {"begin_mask": int(entry.start is None), "end_mask": int(entry.stop is None)}
    return {name: scalar_text(value) if isinstance(value, Runtime) else value for name, value in values.items()}


def _fields(left: Column, right: Column, dim: Dim) -> list[str]:
    """The fields that make two aligned entries differ. Another spelling of the same thing is none."""
    left, right = left or FULL, right or FULL
    if type(left) is not type(right):
        return [mask for kind, mask in _KIND_MASKS.items() if kind in (type(left), type(right))]
    if _agree(left, right, dim):
        return []
    if not (isinstance(left, Range) and isinstance(right, Range)):
        return ["begin"]
    names = []
    # A bound is at fault if it changes what either side takes.
    if not all(_agree(replace(s, start=left.start), replace(s, start=right.start), dim) for s in (left, right)):
        names.append("begin_mask" if None in (left.start, right.start) else "begin")
    if not all(_agree(replace(s, stop=left.stop), replace(s, stop=right.stop), dim) for s in (left, right)):
        names.append("end_mask" if None in (left.stop, right.stop) else "end")
    if left.step != right.step:
        names.append("strides")
    return names or ["range_rule"]


def _agree(left: Entry, right: Entry, dim: Dim) -> bool:
    if _is_static(left) and _is_static(right):
        return first_difference(Index((left,)), Index((right,)), (dim,)) is None
    return normal_form(Index((left,))) == normal_form(Index((right,)))


def _inverted(left: Column, right: Column) -> bool:
    """Whether each bound is open on exactly one side. Whole axes may have been added since, and say nothing."""
    left, right = left or FULL, right or FULL
    if not (isinstance(left, Range) and isinstance(right, Range)) or left == right == FULL:
        return left == right
    bounds = (left.start, right.start), (left.stop, right.stop)
    return left.step == right.step and all(_is_open(one) != _is_open(other) for one, other in bounds)


def _is_open(bound: object) -> bool:
    return bound is None or (isinstance(bound, int) and abs(bound) >= SIZE_LIMIT)
