"""The verdict on a slice that only one side has."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence

from sliceconv.operations.diff.matches import Match, Matches
from sliceconv.operations.diff.names import plain_name
from sliceconv.operations.diff.pairing import ByPlace
from sliceconv.operations.diff.result import Outcome
from sliceconv.operations.diff.runs import selects_everything
from sliceconv.operations.inspect.result import Inspection, SliceNode
from sliceconv.slices.shapes import Shape

SIDES = ("left", "right")
_MOST_TRIED = 32
_MADE_UP = {"onnx": r"Slice__\d+", "openvino": r"(Strided)?Slice_\d+"}
"""The names that tf2onnx and ovc give their own nodes."""


def pair_with_stand_ins(
    matches: Matches, places: ByPlace, side: int, nodes: Sequence[SliceNode], other: Inspection, *, by_place: bool
) -> None:
    """Look for each among the results of the other side's Split, Gather and the like."""
    named = {plain_name(name): node for node in other.stand_ins for name in node.context.names}
    placed: dict[Hashable, list[SliceNode]] = defaultdict(list)
    for node in reversed(other.stand_ins):
        placed[places.place(1 - side, node)].append(node)
    for node in matches.unpaired(nodes) if other.stand_ins else ():
        if node.context.state != "live" or not matches.is_free(node):
            continue
        names = map(plain_name, (node.context.path, *node.context.names))
        namesake = next((named[name] for name in names if name in named), None)
        candidates = placed[places.place(side, node)] if by_place else []
        while candidates and not matches.is_free(candidates[-1]):
            candidates.pop()
        for stand_in in [namesake] if namesake else matches.unpaired(candidates[: -_MOST_TRIED - 1 : -1]):
            if matches.pair_if_same(*((stand_in, node) if side else (node, stand_in))):
                break
        else:
            if namesake and node.context.role == "data":
                matches.pair(*((namesake, node) if side else (node, namesake)))


def pair_moved(matches: Matches, lefts: Sequence[SliceNode], rights: Sequence[SliceNode]) -> None:
    """An equal slice elsewhere may be the same one, behind ops that a converter fused or split."""
    theirs = [node for node in reversed(matches.unpaired(rights)) if _matters(node)]
    for left in filter(_matters, matches.unpaired(lefts)):
        for at in range(len(theirs) - 1, max(len(theirs) - _MOST_TRIED, 0) - 1, -1):
            if (outcome := matches.compare([left], [theirs[at]])).verdict == "same":
                reason = "the slices are equal, but neither names nor places show that they read the same tensor"
                matches.add(Match(([left], [theirs.pop(at)]), Outcome("unknown", reason, outcome.shape)))
                break


def _matters(node: SliceNode) -> bool:
    return node.context.state == "live" and node.context.role == "data" and not selects_everything(node, node.shape)


def lowered(nodes: Sequence[SliceNode], model: Inspection, other: Inspection) -> list[SliceNode]:
    """Those that a converter seems to have made for an op of another kind: by that op's name, or by one made up."""
    if model.format == other.format or not other.composites:
        return []
    ops = set(map(plain_name, other.composites))

    def is_lowered(node: SliceNode) -> bool:
        words = plain_name(node.context.path).split("/")
        prefixes = ["/".join(words[: at + 1]) for at in range(len(words))]
        prefixes += [re.sub(suffix, "", prefixes[-1]) for suffix in (r"_\d+$", r"_output_\d+$")]
        return bool(re.fullmatch(_MADE_UP.get(model.format, ""), node.name)) or not ops.isdisjoint(prefixes)

    return list(filter(is_lowered, nodes))


def alone(side: int, node: SliceNode, models: Sequence[Inspection], shape: Shape, is_lowered: bool) -> Outcome:
    """`shape` is that of the sliced tensor, from whichever side knows it."""
    model, other = models[side], models[1 - side]
    context, here, there = node.context, SIDES[side], SIDES[1 - side]
    if context.role != "data":
        return Outcome("folded", f"only the {here} model has this slice of a {context.role}", shape)
    if selects_everything(node, shape):
        return Outcome("folded", f"only the {here} model has this slice, which selects everything", shape)
    if context.state != "live":
        return Outcome("folded", f"only the {here} model has this slice, on which no output depends", shape)
    if context.recurrent and model.structure != other.structure and "recurrent" in model.structure + other.structure:
        return Outcome("unknown", f"the {there} model may do this inside a recurrent op or a loop", shape)
    if is_lowered:
        return Outcome("unknown", f"it seems to be part of what the {there} model does in another kind of op", shape)
    if context.control and context.control not in other.structure:
        return Outcome("unknown", f"it lies in a {context.control}, and the {there} model has none", shape)
    reason = f"the {there} model has no slice with this name or in this place"
    is_cut_off = len(other.outputs) < len(model.outputs) and set(map(plain_name, context.outputs)).isdisjoint(
        map(plain_name, other.outputs)
    )
    hint = ", nor the output that it feeds. --output compares a part" if is_cut_off else ""
    return Outcome(("missing", "added")[side], reason + hint, shape)
