"""Pair the slices of two models: by name first, and then by their place in the graph."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress

from sliceconv.operations.diff.aligning import alignments
from sliceconv.operations.diff.matches import Matches
from sliceconv.operations.diff.names import plain_name, plain_scope
from sliceconv.operations.diff.runs import selects_everything
from sliceconv.operations.inspect.result import Inspection, SliceNode

Nodes = Sequence[SliceNode]
Keys = Callable[[SliceNode], Iterable[Hashable]]

_LOOK_AHEAD = 16

_NAMES: tuple[Keys, ...] = (
    lambda node: [(node.scope, node.context.path, node.context.id)],
    lambda node: [node.context.path] * (not node.scope),
    lambda node: [plain_name(node.context.path)],
    lambda node: [plain_name(name) for name in node.context.names[:1]],
    lambda node: map(plain_name, (node.context.path, *node.context.names)),
    lambda node: [(plain_scope(node.scope), node.name)] * bool(node.scope),
    lambda node: [plain_name(node.name)],
)


def by_name(matches: Matches, lefts: Nodes, rights: Nodes) -> None:
    """A name pairs two slices if no other slice has it, and both count towards an output or neither does."""
    for keys in _NAMES:
        found: dict[Hashable, tuple[list[SliceNode], list[SliceNode]]] = defaultdict(lambda: ([], []))
        for side, nodes in enumerate((lefts, rights)):
            for node in matches.unpaired(nodes):
                for key in dict.fromkeys(keys(node)):
                    scope = plain_scope(node.scope) if node.context.state == "uncalled" else ""
                    found[node.context.state, scope, key][side].append(node)
        for ours, theirs in found.values():
            if len(ours) == len(theirs) and (len(ours) == 1 or ours[0].context.state == "uncalled"):
                for left, right in zip(ours, theirs, strict=True):
                    if matches.is_free(left) and matches.is_free(right):
                        matches.pair(left, right)


@dataclass(frozen=True)
class Ends:
    """A label that both models share, for each of their inputs or outputs that has a counterpart."""

    labels: tuple[dict[str, int], dict[str, int]]

    @staticmethod
    def of(left: Sequence[str], right: Sequence[str]) -> "Ends":
        theirs = {plain_name(name): name for name in right}
        pairs = {name: theirs[plain_name(name)] for name in left if plain_name(name) in theirs}
        taken = set(pairs.values())
        others = [name for name in left if name not in pairs], [name for name in right if name not in taken]
        if len(others[0]) == len(others[1]):
            pairs |= zip(*others, strict=True)
        return Ends(({name: at for at, name in enumerate(pairs)}, {name: at for at, name in enumerate(pairs.values())}))

    def shared(self, side: int, names: Iterable[str]) -> frozenset[int]:
        return frozenset(self.labels[side][name] for name in names if name in self.labels[side])


class ByPlace:
    def __init__(self, matches: Matches, left: Inspection, right: Inspection) -> None:
        self._matches = matches
        self._inputs, self._outputs = (
            Ends.of(list(left.inputs), list(right.inputs)),
            Ends.of(left.outputs, right.outputs),
        )
        self._one_format = left.format == right.format
        # A count says nothing once a converter has split or fused such ops.
        self._counted = [ours == theirs for ours, theirs in zip(left.depth, right.depth, strict=True)]

    def place(self, side: int, node: SliceNode) -> Hashable:
        context = node.context
        depth = compress(context.depth, self._counted)
        return context.state, context.role == "data", self._inputs.shared(side, context.inputs), *depth

    def pair(self, lefts: Nodes, rights: Nodes) -> None:
        """Slices are paired only in one place. Within it, what agrees in more is paired first."""
        details: list[Callable[[int, SliceNode], Hashable]] = [
            lambda side, node: plain_name(node.context.source[-1] if node.context.source else ""),
            lambda side, node: self._outputs.shared(side, node.context.outputs),
            lambda side, node: frozenset(use.reader for use in node.context.uses),
        ]
        for chosen in (details, details[1:], details[:1], details[1:2], []):
            groups: dict[Hashable, tuple[list[SliceNode], list[SliceNode]]] = defaultdict(lambda: ([], []))
            for side, nodes in enumerate((lefts, rights)):
                for node in self._matches.unpaired(nodes):
                    groups[self.place(side, node), *(detail(side, node) for detail in chosen)][side].append(node)
            for ours, theirs in groups.values():
                # Slices of shapes and constants look alike, and converters fold some of them away.
                if self._one_format or len(ours) == len(theirs) == 1 or (ours and ours[0].context.role == "data"):
                    self._in_order(ours, theirs)
            self._matches.join_duplicates(lefts, rights)

    def _in_order(self, *sides: list[SliceNode]) -> None:
        """Walk both in the order of the graph. Where two differ, the longer side may have slices to skip."""
        if len(sides[0]) != len(sides[1]):
            sides = tuple(self._matches.without_duplicates(nodes) for nodes in sides)
        lefts, rights = (list(reversed(nodes)) for nodes in sides)
        while lefts and rights:
            if not (self._matches.is_free(lefts[-1]) and self._matches.is_free(rights[-1])):
                (rights if self._matches.is_free(lefts[-1]) else lefts).pop()
            elif self._matches.pair_if_same(lefts[-1], rights[-1]):
                continue
            elif skipped := self._skippable(lefts, rights):
                longer = max(lefts, rights, key=len)
                del longer[-skipped:]
            elif spare := next((nodes for nodes in (lefts, rights) if self._may_be_folded(nodes[-1])), None):
                spare.pop()
            elif len(lefts) != len(rights) and len(alignments(lefts[-1], rights[-1])[0].shapes) > 1:
                max(lefts, rights, key=len).pop()  # they slice tensors of other shapes
            else:
                self._matches.pair(lefts[-1], rights[-1])

    def _skippable(self, lefts: list[SliceNode], rights: list[SliceNode]) -> int:
        for count in range(1, min(abs(len(lefts) - len(rights)), _LOOK_AHEAD) + 1):
            pair = (lefts[-1 - count], rights[-1]) if len(lefts) > len(rights) else (lefts[-1], rights[-1 - count])
            if self._matches.are_same(*pair):
                return count
        return 0

    def _may_be_folded(self, node: SliceNode) -> bool:
        """Converters drop and add such slices at will, so one of them is no counterpart for a slice that differs."""
        return not self._one_format and (node.context.role != "data" or selects_everything(node, node.shape))
