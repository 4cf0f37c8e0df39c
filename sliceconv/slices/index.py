"""The canonical index: what NumPy writes between the brackets, as frozen values."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from sliceconv.errors import InvalidSlice

MAX32, MIN32 = 2**31 - 1, -(2**31)
MAX64, MIN64 = 2**63 - 1, -(2**63)


@dataclass(frozen=True, slots=True)
class Runtime:
    """Element `position` of the integer vector `source`, known only when the model runs."""

    source: str
    position: int


Scalar = int | Runtime


@dataclass(frozen=True, slots=True)
class Length:
    """A stop given as a count from a start that is not negative, as in TensorFlow's Slice. -1 is "the rest"."""

    size: Scalar


@dataclass(frozen=True, slots=True)
class Range:
    """`start:stop:step`, where None is an open bound.

    A backward range that starts before the axis is empty in NumPy and TensorFlow. ONNX and OpenVINO move its
    start to element 0 instead: that is `clamps`, which is kept only where it can change the result.
    """

    start: Scalar | None = None
    stop: Scalar | Length | None = None
    step: Scalar = 1
    clamps: bool = False

    def __post_init__(self) -> None:
        if self.step == 0:
            raise InvalidSlice("a step is 0")
        if self.clamps and not self.depends_on_rule:
            object.__setattr__(self, "clamps", False)

    @property
    def may_run_backward(self) -> bool:
        return isinstance(self.step, Runtime) or self.step < 0

    @property
    def depends_on_rule(self) -> bool:
        """Whether the two range rules part on some size of the axis."""
        start_may_underrun = isinstance(self.start, Runtime) or (self.start is not None and self.start < -1)
        stop_may_underrun = not isinstance(self.stop, int) or self.stop < -1
        return self.may_run_backward and start_may_underrun and stop_may_underrun

    def static(self) -> tuple[int | None, int | None, int] | None:
        """Start, stop and step, or None if one of them is known only at run time."""
        if isinstance(self.start, Runtime) or isinstance(self.stop, Runtime | Length) or isinstance(self.step, Runtime):
            return None
        return self.start, self.stop, self.step

    def select(self, size: int) -> range:
        """The positions that this range takes from an axis of `size`."""
        if (bounds := self.static()) is None:
            raise InvalidSlice("a bound is known only at run time")
        start, stop, step = bounds
        if self.clamps and start is not None:
            start = max(start, -size)
        return range(size)[start:stop:step]


@dataclass(frozen=True, slots=True)
class Pick:
    """One element; the axis goes away."""

    index: Scalar


@dataclass(frozen=True, slots=True)
class NewAxis:
    """`None`: a new axis of size 1."""


@dataclass(frozen=True, slots=True)
class Rest:
    """`...`: every axis that no other entry takes."""


Entry = Range | Pick | NewAxis | Rest

FULL = Range()
EMPTY = Range(0, 0)


@dataclass(frozen=True, slots=True)
class Index:
    """A whole slice. Entries take the leading axes in order, and an index without `Rest` ends in an implicit one.

    `axes` is set only where ONNX's axes cannot be put in order, because they or the rank are not known. Then
    every entry is a range, and entry i applies to axis `axes[i]`.
    """

    entries: tuple[Entry, ...] = ()
    axes: tuple[Scalar, ...] | None = None

    def __post_init__(self) -> None:
        if self.entries.count(Rest()) > 1:
            raise InvalidSlice("it has more than one ellipsis")

    @property
    def taken(self) -> int:
        """How many axes of the input the entries name."""
        return sum(isinstance(entry, Range | Pick) for entry in self.entries)

    @property
    def is_static(self) -> bool:
        return next(self.runtime_values(), None) is None

    def runtime_values(self) -> Iterator[Runtime]:
        found: list[Scalar] = []
        self.substitute(lambda value: found.append(value) or value)  # type: ignore[func-returns-value]
        return (value for value in found if isinstance(value, Runtime))

    def substitute(self, lookup: Callable[[Runtime], Scalar]) -> "Index":
        """Replace each run-time value by what `lookup` gives for it."""

        def scalar(value: Scalar) -> Scalar:
            return lookup(value) if isinstance(value, Runtime) else value

        def entry(old: Entry) -> Entry:
            if isinstance(old, Pick):
                return Pick(scalar(old.index))
            if not isinstance(old, Range):
                return old
            start = None if old.start is None else scalar(old.start)
            if isinstance(old.stop, Length):
                return counted(start or 0, scalar(old.stop.size))
            return replace(old, start=start, stop=None if old.stop is None else scalar(old.stop), step=scalar(old.step))

        axes = None if self.axes is None else tuple(map(scalar, self.axes))
        return Index(tuple(map(entry, self.entries)), axes)

    def with_axes(self) -> Iterator[tuple[Entry, int | None]]:
        """Each entry with the input axis that it takes, if any. Axes after an ellipsis count from the end."""
        axis = 0
        for entry in self.entries:
            if isinstance(entry, Range | Pick):
                yield entry, axis
                axis += 1
            else:
                yield entry, None
                axis -= self.taken if isinstance(entry, Rest) else 0

    def result_axes(self) -> dict[int, int]:
        """The result's axis for each range and new axis, by position. After an ellipsis it counts from the end."""
        kept = [at for at, entry in enumerate(self.entries) if not isinstance(entry, Pick)]
        rest = self.entries.index(Rest()) if Rest() in self.entries else len(self.entries)
        return {at: axis if at < rest else axis - len(kept) for axis, at in enumerate(kept) if at != rest}


def counted(start: Scalar, size: Scalar) -> Range:
    """`size` elements from `start`, or all the rest for a size of -1."""
    if (isinstance(start, int) and start < 0) or (isinstance(size, int) and size < -1):
        raise InvalidSlice("a begin is below 0 or a size is below -1")
    if size == -1:
        return Range(start)
    return Range(start, start + size if isinstance(start, int) and isinstance(size, int) else Length(size))
