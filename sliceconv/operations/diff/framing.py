"""Two slices take the same elements. Whether their results also have the same axes depends on what follows them."""

from collections.abc import Collection

from sliceconv.operations.diff.bounds import Cut
from sliceconv.operations.diff.runs import Frame, View, frames
from sliceconv.operations.inspect.context import Use
from sliceconv.operations.inspect.result import SliceNode
from sliceconv.slices.normal import normal_range
from sliceconv.slices.shapes import Dim, sizes


def takes_one(cut: Cut, dim: Dim) -> bool:
    """Whether its axis has size 1 wherever it is not empty."""
    if cut.atoms:
        return cut.single
    if isinstance(dim, int):
        return len(cut.at({}).select(dim)) == 1
    entry = normal_range(cut.at({}))
    turns = (abs(bound) + 1 for bound in (entry.start, entry.stop) if isinstance(bound, int))
    return all(
        len(entry.select(size + nudge)) <= 1 for size in (sizes(dim)[-1], *turns) for nudge in (-2, -1, 0) if size > 1
    )


def fits(seen: View, node: SliceNode) -> bool:
    """Whether the steps after it can run on this rank."""
    return all(len(list(frames(seen.frame, use.steps))) > len(use.steps) for use in node.context.uses)


def reconcile(
    ours: View, left: SliceNode, theirs: View, right: SliceNode, units: Collection[int], moved: bool
) -> str | None:
    """Why the results count as the same, which is "" if they plainly are. None if they do not.

    `units` are the input's axes of which one element is taken, and `moved` says that the layouts differ.
    """
    uses = [node.context.uses or (Use((), ""),) for node in (left, right)]
    # A slice keeps its axes in order, so any other order comes from a transpose, which converters move about.
    moved = moved or any(op == "transpose" for side in uses for use in side for op, _ in use.steps)

    def plain(frame: Frame) -> tuple[int, ...]:
        labels = [-1 if axis is None or axis in units else axis for axis in frame]
        return tuple(sorted(labels) if moved else labels)

    ways = [
        [(list(map(plain, frames(seen.frame, use.steps))), use.reader) for use in side]
        for seen, side in zip((ours, theirs), uses, strict=True)
    ]
    if {way[-1] for way, _ in ways[0]} == {way[-1] for way, _ in ways[1]}:
        return ""
    for side in (0, 1):
        for way, reader in ways[side]:
            if not any(_meet(way, reader, *other) for other in ways[1 - side]):
                return None
    return "they take the same elements, and the ops after them arrange the axes"


def _meet(ours: list[tuple[int, ...]], reader: str, theirs: list[tuple[int, ...]], other_reader: str) -> bool:
    """A Reshape sets the axes anew. Where one op became others, the steps before it may be part of that."""
    if ours[-1] == theirs[-1] or "reshape" in (reader, other_reader):
        return True
    is_kept = reader == other_reader and reader in ("output", "")
    return not is_kept and (ours[0] == theirs[0] or reader != other_reader) and bool(set(ours) & set(theirs))
