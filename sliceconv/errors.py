"""The errors that users see. Each names the file or node, the cause and, where there is one, a way forward."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class SliceconvError(Exception):
    """Bad usage, or a model that cannot be handled exactly. The command line exits 2 on it."""


class InvalidSlice(SliceconvError):
    """A slice that its own runtime rejects."""


class Inexpressible(SliceconvError):
    """A valid slice that a dialect cannot say."""


class Unsupported(SliceconvError):
    """A valid op, or variant of one, that cannot be converted exactly."""

    def __init__(self, cause: str, remedy: str = "Cut the graph around it with --input or --output") -> None:
        super().__init__(f"{cause}. {remedy}")

    def __reduce__(self) -> tuple[type[SliceconvError], tuple[object, ...]]:
        return SliceconvError, self.args  # the remedy is already in the message


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Put `subject`, such as a file or a node, before the message of an error raised inside."""
    try:
        yield
    except SliceconvError as error:
        error.args = (f"{subject}: {error}",)
        raise


@contextmanager
def about_node(name: str | None, op: str) -> Iterator[None]:
    """Name the node in whatever its rule raises. A damaged node, short of an input or an attribute, ends here too."""
    try:
        yield
    except SliceconvError as error:
        error.args = (f"node {name!r} ({op}): {error}",)
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise SliceconvError(
            f"node {name!r} ({op}): its inputs or attributes do not fit the op ({type(error).__name__}: {error})"
        ) from error


def refuse_unsupported(nodes: Iterable[tuple[str, str]], where: str) -> None:
    """Refuse all unsupported ops at once. `nodes` holds an (op, node name) for each node without a rule."""
    by_op = defaultdict(list)
    for op, name in nodes:
        by_op[op].append(name)
    if by_op:
        rows = "".join(f"\n  {op} x{len(names)}, such as node {names[0]!r}" for op, names in sorted(by_op.items()))
        raise SliceconvError(
            f"unsupported ops {where}:{rows}\n"
            "Cut the graph before them with --output NAME, or after them with --input NAME. "
            "`sliceconv ops` lists what is supported."
        )
