"""The table that each family of decompositions adds to."""

from collections.abc import Callable, Sequence

from sliceconv.graph.rules import RuleTable
from sliceconv.graph.values import Value

Decomposition = Callable[..., Value | Sequence[Value]]
"""Takes a builder, the op's inputs in order and its attributes by name. Gives every result that the op can have."""

DECOMPOSITIONS: RuleTable[Decomposition] = RuleTable()
rule = DECOMPOSITIONS.rule
