"""One pass a file. Only dead code must go; a conversion is right without the others."""

from collections.abc import Callable

from sliceconv.graph.model import Model
from sliceconv.graph.passes.dead_code import remove_dead_code

OPTIMIZATIONS: list[Callable[[Model], None]] = []


def optimize(model: Model) -> None:
    remove_dead_code(model)
    for run in OPTIMIZATIONS:
        run(model)
        remove_dead_code(model)
