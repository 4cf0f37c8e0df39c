"""Several ops in turn, as an encoder gives them, read back as one index."""

from collections.abc import Sequence

from sliceconv.errors import Inexpressible, InvalidSlice
from sliceconv.slices.axes import MAX_RANK, checked_axis, full_rank
from sliceconv.slices.compose import then_slice, then_squeeze, then_unsqueeze
from sliceconv.slices.index import Index, NewAxis, Pick, Rest
from sliceconv.slices.normal import without_idle_axes
from sliceconv.slices.shapes import Dim, Shape, output_shape

_REACH = 2 * MAX_RANK
"""An unknown rank stands in as twice this, so that no axis from the front meets one from the end."""


class Chain:
    """What the ops so far do to an input of `shape`."""

    def __init__(self, shape: Shape) -> None:
        self._rank_known = shape is not None
        self._dims: Sequence[Dim] = (None,) * (2 * _REACH) if shape is None else shape
        self._index = Index()

    @property
    def shape(self) -> Shape:
        """Of the next op's input."""
        return output_shape(self._index, self._dims) if self._rank_known else None

    @property
    def index(self) -> Index:
        """All the ops as one. Without a rank, it is invalid on those ranks at which it would not be exact."""
        if self._rank_known:
            return self._index
        index = full_rank(self._index, len(self._dims))
        middle = next(at for at, (_, axis) in enumerate(index.with_axes()) if axis == _REACH)
        return without_idle_axes(Index((*index.entries[:middle], Rest(), *index.entries[middle + 1 :])))

    def slice(self, index: Index) -> None:
        self._advance(then_slice(self._index, self._dims, index))

    def squeeze(self, axes: Sequence[int]) -> None:
        if not axes:
            raise InvalidSlice("it names no axis")
        self._advance(then_squeeze(self._index, self._dims, self._from_front(axes, 0)))

    def unsqueeze(self, axes: Sequence[int]) -> None:
        self._advance(then_unsqueeze(self._index, len(self._dims), self._from_front(axes, len(axes))))

    def _from_front(self, axes: Sequence[int], added: int) -> set[int]:
        rank = len(output_shape(self._index, self._dims) or ()) + added
        places = {checked_axis(axis, rank if self._rank_known else None) % rank for axis in axes}
        if len(places) < len(axes):
            raise InvalidSlice("an axis is repeated")
        return places

    def _advance(self, index: Index | None) -> None:
        if index is None:
            hint = "" if all(isinstance(dim, int) for dim in self._dims) else ". Sizes given with --shape may help"
            raise Inexpressible(f"it does not compose with the ops before it into one slice{hint}")
        if sum(isinstance(entry, Pick | NewAxis) for entry in index.entries) >= MAX_RANK:
            raise InvalidSlice(f"the ops add and remove {MAX_RANK} axes or more")
        self._index = index
