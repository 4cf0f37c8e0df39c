"""One slice, or several in a row, as one index on the tensor that they start from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sliceconv.errors import Inexpressible, InvalidSlice
from sliceconv.operations.inspect.context import Step
from sliceconv.operations.inspect.result import SliceNode, shown
from sliceconv.slices.axes import checked_axis, full_rank
from sliceconv.slices.compose import before_transpose, then_slice, then_squeeze, then_unsqueeze
from sliceconv.slices.index import FULL, Index, NewAxis, Pick, Range
from sliceconv.slices.normal import normal_range, resolve
from sliceconv.slices.shapes import Dim, Shape, output_shape

Run = Sequence[SliceNode]
"""Each node slices the result of the one before it."""

Frame = tuple[int | None, ...]
"""For each axis of a result, the axis of the input that it is, or None for a new one."""


@dataclass(frozen=True)
class View:
    """A run on one shape: a full-rank index, and the axes of the result in the order that the model has them."""

    index: Index
    frame: Frame


def view(run: Run, shape: Sequence[Dim], unsqueezed: Sequence[int], perm: Sequence[int] | None) -> View:
    """`shape` is before the `unsqueezed` axes, and the run's own input is that tensor transposed by `perm`.

    Raises `InvalidSlice` if it does not fit, and `Inexpressible` if the steps are no single slice.
    """
    own = list(shape) if perm is None else [shape[axis] for axis in perm]
    index = Index()
    if unsqueezed:
        index = _then(index, own, ("unsqueeze", tuple(unsqueezed)))
    for at, node in enumerate(run):
        assert node.index is not None
        for step in node.context.after[1] if at and node.context.after else ():
            index = _then(index, own, step)
        index = _then_slice(index, own, shown(node.dialect, node.index, node.shape))
    frame = frame_of(index)
    if perm is None:
        return View(index, frame)
    return View(before_transpose(index, perm)[0], tuple(None if axis is None else perm[axis] for axis in frame))


def _then_slice(first: Index, shape: Sequence[Dim], second: Index) -> Index:
    if not first.entries:
        return full_rank(second, len(shape))
    # Run-time values compose only with the axes that the other index leaves whole, where no size matters.
    dims = shape if first.is_static and second.is_static else [None] * len(shape)
    return _exact(then_slice(first, dims, second))


def _then(index: Index, shape: Sequence[Dim], step: Step) -> Index:
    op, axes = step
    if op == "transpose":
        return _exact(None)
    rank = len(frame_of(full_rank(index, len(shape)))) + len(axes) * (op == "unsqueeze")
    places = {checked_axis(axis, rank) for axis in axes}
    return _exact(then_squeeze(index, shape, places) if op == "squeeze" else then_unsqueeze(index, len(shape), places))


def _exact(index: Index | None) -> Index:
    if index is None:
        raise Inexpressible("its steps do not compose into one slice")
    return index


def frame_of(index: Index) -> Frame:
    return tuple(axis for entry, axis in index.with_axes() if not isinstance(entry, Pick))


def frames(frame: Frame, steps: Sequence[Step]) -> Iterator[Frame]:
    """The frame, and what each step in turn makes of it. It ends at a step that does not fit."""
    yield frame
    for op, axes in steps:
        rank = len(frame) + len(axes) * (op == "unsqueeze")
        if not all(-rank <= axis < rank for axis in axes):
            return
        places, rest = [axis % rank for axis in axes], iter(frame)
        if len(set(places)) < len(places):
            return
        if op == "transpose":
            frame = tuple(frame[axis] for axis in places)
        elif op == "squeeze":
            frame = tuple(label for axis, label in enumerate(frame) if axis not in places)
        else:
            frame = tuple(None if axis in places else next(rest) for axis in range(rank))
        yield frame


def folds(index: Index, shape: Sequence[Dim], node: SliceNode) -> list[Index]:
    """`index`, and then with each Squeeze and Unsqueeze that all uses of `node` share."""
    found = [index]
    for column in zip(*(use.steps for use in node.context.uses), strict=False):
        if len(set(column)) > 1:
            break
        try:
            found.append(_then(found[-1], shape, column[0]))
        except (Inexpressible, InvalidSlice):
            break
    return found


def selects_everything(node: SliceNode, shape: Shape) -> bool:
    """Whether it at most adds or removes axes of size 1."""
    if node.index is None:
        return False
    if shape is None or node.index.axes is not None:
        entries = node.index.entries
        return not any(isinstance(e, Pick) or (isinstance(e, Range) and normal_range(e) != FULL) for e in entries)
    try:
        output_shape(node.index, shape)
    except InvalidSlice:
        return False
    cuts = [entry for entry in resolve(node.index, shape).entries if not isinstance(entry, NewAxis)]
    return all(cut == FULL or (cut == Pick(0) and dim == 1) for cut, dim in zip(cuts, shape, strict=True))
