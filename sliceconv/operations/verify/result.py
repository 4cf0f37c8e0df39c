"""What a check found."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from sliceconv.errors import SliceconvError

Verdict = Literal["same", "different", "inconclusive"]


@dataclass(frozen=True)
class Comparison:
    """One tensor of both models, under the left one's name."""

    name: str
    dtype: str
    shape: list[int]
    verdict: Verdict
    detail: str = ""
    """How it differs, or why its values say little."""
    max_error: float | None = None


@dataclass(frozen=True)
class Trial:
    """One set of inputs, with the shape of each."""

    inputs: dict[str, list[int]]
    outputs: list[Comparison] = field(default_factory=list)
    skipped: str | None = None
    """Why they were not compared."""

    def __str__(self) -> str:
        return ", ".join(f"{name}[{','.join(map(str, dims))}]" for name, dims in self.inputs.items()) or "no inputs"


@dataclass(frozen=True)
class Parting:
    """The first tensor that both models name and that differs."""

    left: str
    right: str
    op: str
    detail: str


@dataclass(frozen=True)
class SliceDifference:
    """A finding of `diff`. A side that lacks the slice is None."""

    verdict: str
    left: str | None
    right: str | None
    detail: str


@dataclass(frozen=True)
class Verification:
    """`inputs` and `outputs` map the left model's names to the right one's."""

    verdict: Verdict
    reason: str
    inputs: dict[str, str]
    outputs: dict[str, str]
    trials: list[Trial]
    warnings: list[str]
    first_difference: Parting | None = None
    slices: list[SliceDifference] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return self.verdict == "same"

    def to_json(self) -> dict[str, Any]:
        return {"version": 1, "passed": self.passed, **asdict(self)}


class VerificationFailed(SliceconvError):
    """A conversion that was not shown to be right, and so was not kept. The command line exits 1 on it."""

    def __init__(self, message: str, result: Verification) -> None:
        super().__init__(message)
        self.result = result

    def __reduce__(self) -> tuple[type[SliceconvError], tuple[object, ...]]:
        return type(self), (str(self), self.result)


def clues(result: Verification) -> list[str]:
    """A line for the first tensor that differs, and one for each slice."""
    lines = []
    if first := result.first_difference:
        lines.append(f"first differing tensor {_both(first.left, first.right)} ({first.op}): {first.detail}")
    return lines + [f"slice {_both(s.left, s.right)} is {s.verdict}: {s.detail}" for s in result.slices]


def _both(left: str | None, right: str | None) -> str:
    return " / ".join(repr(name) for name in dict.fromkeys((left, right)) if name is not None)
