"""Bounds on what a model may ask of us. Each is far above any real model that we know."""

from sliceconv.errors import SliceconvError

MAX_NODES = 1_000_000
"""In a file, and again after its functions are inlined."""

MAX_NESTING = 24
"""Of loops, branches and function calls."""

MAX_EXPANDED_BYTES = 1 << 30
"""Of one constant that the file holds in a shorter form, such as one repeated value."""

MAX_FOLDED_GROWTH = 1 << 20
"""An op whose constant result would outgrow its inputs by more bytes than this stays an op."""


def check_nodes(count: int) -> None:
    if count > MAX_NODES:
        raise SliceconvError(f"the model has more than {MAX_NODES:,} nodes, which is the limit")


def check_nesting(depth: int) -> None:
    if depth > MAX_NESTING:
        raise SliceconvError(f"bodies or functions are nested more than {MAX_NESTING} deep, which is the limit")


def check_expanded(size: int) -> None:
    if size > MAX_EXPANDED_BYTES:
        raise SliceconvError(f"a constant expands to {size:,} bytes; the limit is {MAX_EXPANDED_BYTES:,}")
