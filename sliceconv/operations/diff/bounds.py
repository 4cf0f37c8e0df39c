"""What one entry takes from its axis, with run-time values as formulas in one spelling.

Converters wrap a run-time bound in guards, to carry it from one format's rules to another's. `cut` takes them off.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from sliceconv.formats.outline import terms
from sliceconv.formats.outline.terms import Atom, Term, add, apply, subtract
from sliceconv.slices.index import Length, Pick, Range, Runtime, Scalar
from sliceconv.slices.normal import normal_range
from sliceconv.slices.shapes import SIZE_LIMIT


@dataclass(frozen=True)
class Cut:
    """A `Range` whose bounds are terms."""

    start: Term | None
    stop: Term | None
    step: Term
    clamps: bool = False
    single: bool = False
    """It is the one element at `start`."""

    @property
    def atoms(self) -> set[Atom]:
        return {atom for bound in (self.start, self.stop, self.step) for atom in terms.atoms(bound or 0)}

    def at(self, values: Mapping[Atom, Term]) -> Range:
        """With a number for each of its atoms."""
        start, stop, step = (
            b if b is None else terms.substitute(b, values) for b in (self.start, self.stop, self.step)
        )
        assert isinstance(start, int | None) and isinstance(stop, int | None) and isinstance(step, int)
        return Range(start, (start or 0) + 1 or None) if self.single else Range(start, stop, step, self.clamps)


def cut(entry: Range | Pick, size: Term, formulas: Mapping[Runtime, Term]) -> Cut:
    def term(value: Scalar) -> Term:
        return formulas[value] if isinstance(value, Runtime) else value

    if isinstance(entry, Pick):
        return Cut(term(entry.index), None, 1, single=True)
    start = None if entry.start is None else term(entry.start)
    if isinstance(entry.stop, Length):
        stop: Term | None = _counted(start or 0, term(entry.stop.size))
    else:
        stop = None if entry.stop is None else term(entry.stop)
    found = Cut(start, stop, term(entry.step), entry.clamps)
    found = _plain(_unguarded(found, size), size) if found.atoms else found
    # A step longer than any axis is how tf2onnx, and `normalize` too, take one element without computing its end.
    if found.stop is None and isinstance(found.step, int) and found.step >= SIZE_LIMIT:
        return Cut(found.start or 0, None, 1, single=True)
    return found


def _counted(start: Term, count: Term) -> Term:
    return apply("where", apply("less", count, 0), SIZE_LIMIT, add(start, count))


def _unguarded(given: Cut, size: Term) -> Cut:
    start, stop, step, clamps = given.start, given.stop, given.step, given.clamps
    backward, before_axis = apply("less", step, 0), subtract(0, size)
    match start:
        case ("max", a, b) if before_axis in (a, b) and backward != 0:
            start, clamps = b if a == before_axis else a, True
    match stop:
        case ("where", condition, 0, other) if condition == apply(
            "and", backward, apply("less", start or 0, before_axis)
        ):
            stop, clamps = other, False
    match stop:
        case ("min", a, b) if size in (a, b):
            stop = b if a == size else a
        case ("where", ("less", count, 0), int(far), end) if far >= SIZE_LIMIT and end == add(start or 0, count):
            stop = _counted(start or 0, count)
        case ("sum", constant, *parts):
            # tf2onnx adds a huge number where the size is -1.
            for factor, flag in parts:
                if factor >= SIZE_LIMIT and flag[:2] == ("equal", -1):
                    end = terms.total((1, constant), *(part for part in parts if part[1] != flag))
                    stop = _counted(start or 0, flag[2]) if end == add(start or 0, flag[2]) else stop
    if start == apply("where", backward, -1, 0):
        start = None
    if stop == apply("where", backward, subtract(-1, size), size):
        stop = None
    return Cut(start, stop, step, clamps)


def _plain(given: Cut, size: Term) -> Cut:
    start, stop, step = given.start, given.stop, given.step
    # Which way a sentinel is open depends on the step alone.
    ends = [bound if isinstance(bound, int | None) else Runtime("", 0) for bound in (start, stop)]
    tidied = normal_range(Range(*ends, step if isinstance(step, int) else Runtime("", 0), given.clamps))
    start = start if isinstance(tidied.start, Runtime) else tidied.start
    stop = stop if isinstance(tidied.stop, Runtime | Length) else tidied.stop
    step = step if isinstance(tidied.step, Runtime) else tidied.step
    if (
        isinstance(start, tuple)
        and step == 1
        and stop == apply("where", apply("equal", start, -1), size, add(start, 1))
    ):
        return Cut(start, None, 1, single=True)
    never_before_axis = apply("less", start or 0, 0) == 0
    return replace(given, start=start, stop=stop, step=step, clamps=tidied.clamps and not never_before_axis)
