"""Slices that a runtime gets wrong, or on which runtimes disagree: what goes wrong, and what to do about it."""

from collections.abc import Iterator
from dataclasses import dataclass

from sliceconv.slices.axes import full_rank
from sliceconv.slices.dialects import onnx, openvino
from sliceconv.slices.dialects.common import MASKS, Params
from sliceconv.slices.index import MIN32, Index, NewAxis, Pick, Range, Rest
from sliceconv.slices.shapes import Dim, Shape, output_shape, sizes, with_dims
from sliceconv.slices.text import entry_text

NORMALIZE = "Run `sliceconv normalize`"


@dataclass(frozen=True, slots=True)
class Hazard:
    code: str
    problem: str
    remedy: str


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What matters of the graph around an OpenVINO slice."""

    bounds_unread: bool = False
    """They are constants, though not known: the .bin is missing."""
    fed_64_bits: bool = False
    unsqueezed: bool = False


def invalid(cause: str) -> Hazard:
    return Hazard("invalid", f"the slice cannot run: {cause}", "Correct it in the model that this one was made from")


def hazards(dialect: str, params: Params, index: Index, shape: Shape, around: Surroundings) -> tuple[Hazard, ...]:
    """Of a valid slice. `params` are as the model holds them."""
    if index.axes is not None and shape is not None and index.is_static:
        index = full_rank(index, len(shape))
    cuts = with_dims(index, shape if index.axes is None else None)
    ranges = [(entry, dim) for entry, dim in cuts if isinstance(entry, Range)]
    found = [_range_rule(entry, dim) for entry, dim in ranges if underruns(entry, dim)]
    if dialect == "onnx":
        found += [_backward_end(params, at) for at in onnx.disputed_entries(params)]
    if dialect == "openvino":
        found += _strided_slice(params, index, shape, around)
        found += [_BACKWARD_ON_EMPTY for entry, dim in ranges if dim == 0 and entry.may_run_backward][:1]
    if dialect.startswith("openvino"):
        found += _either_openvino_op(ranges, output_shape(index, shape), around)
    return tuple(found)


def underruns(entry: Range, dim: Dim) -> bool:
    """Whether the two range rules part on every size that the axis can have."""
    if (bounds := entry.static()) is None or not entry.depends_on_rule or not isinstance(start := bounds[0], int):
        return False
    largest = sizes(dim)[-1]
    return start < -largest < 0 and (bounds[1] is None or bounds[1] < -largest) and dim is not None


def _range_rule(entry: Range, dim: Dim) -> Hazard:
    return Hazard(
        "backward-start",
        f"{entry_text(Range(entry.start, entry.stop, entry.step))} starts before its axis of size {dim}. TensorFlow, "
        "NumPy and tract take nothing, while onnxruntime and OpenVINO take element 0",
        f"{NORMALIZE}, which spells what this format's runtime does in a way that all agree on",
    )


def _backward_end(params: Params, at: int) -> Hazard:
    return Hazard(
        "onnx-backward-end",
        f"entry {at} runs backward to the end {params['ends'][at]}. onnxruntime runs to the front of the axis, while "
        "the specification and OpenVINO give an empty result",
        f"{NORMALIZE}, which keeps what onnxruntime does",
    )


_BACKWARD_ON_EMPTY = Hazard("openvino-empty-axis", "OpenVINO fails to run backward over an axis of size 0", NORMALIZE)


def _strided_slice(params: Params, index: Index, shape: Shape, around: Surroundings) -> Iterator[Hazard]:
    kinds = set(map(type, index.entries))
    if {NewAxis, Pick} <= kinds and Rest not in kinds and (shape is None or index.taken < len(shape)):
        problem = "with a new axis, a shrunk axis and implicit trailing axes, OpenVINO returns garbage"
        yield Hazard("openvino-new-axis-with-shrink", problem, f"{NORMALIZE}, which gives every axis an entry")
    if Rest in kinds and shape is not None and index.taken == len(shape):
        problem = "the ellipsis covers no axis, and OpenVINO then returns wrong elements"
        yield Hazard("openvino-empty-ellipsis", problem, f"{NORMALIZE}, which unrolls the ellipsis")
    result = output_shape(index, shape)
    if not (index.is_static or around.bounds_unread) and result is not None and all(type(d) is int for d in result):
        problem = "its bounds come at run time and its output shape is static, so OpenVINO returns garbage"
        yield Hazard("openvino-run-time-index", problem, f"{NORMALIZE}, or use Gather, or Slice and Squeeze")
    yield from _masks(params)
    if shape is not None and len(shape) == 0:
        yield Hazard(
            "openvino-scalar", "OpenVINO fails to fold a StridedSlice of a scalar", f"{NORMALIZE}, or use Unsqueeze"
        )


def _masks(params: Params) -> Iterator[Hazard]:
    for at, row in enumerate(openvino.rows(params)):
        if row.ellipsis_mask + row.new_axis_mask + row.shrink_axis_mask > 1:
            problem = (
                f"entry {at} has more than one of the ellipsis, new axis and shrink bits, and OpenVINO returns garbage"
            )
            yield Hazard(
                "openvino-conflicting-bits", problem, f"{NORMALIZE}, which keeps the one that TensorFlow obeys"
            )
        elif row.shrink_axis_mask and row.begin_mask and row.begin != 0:
            problem = f"entry {at} shrinks its axis and has its begin_mask bit set. OpenVINO takes element 0, and "
            remedy = f"Clear the bit to get that element. {NORMALIZE} to keep element 0"
            yield Hazard("openvino-shrink-with-begin-mask", problem + "TensorFlow the one that begin names", remedy)
    lengths = {len(params.get(name, ())) for name in MASKS} - {0}
    if max(lengths, default=0) > len(params["begin"]):
        problem = f"a mask has {max(lengths)} entries and begin has {len(params['begin'])}, so OpenVINO returns garbage"
        yield Hazard("openvino-mask-length", problem, f"{NORMALIZE}, which drops the excess")
    elif lengths - {len(params.get("begin_mask", ()))}:
        problem = "its masks have different lengths, which OpenVINO refuses"
        yield Hazard("openvino-mask-length", problem, f"{NORMALIZE}, which pads them with 0")


def _either_openvino_op(ranges: list[tuple[Range, Dim]], result: Shape, around: Surroundings) -> Iterator[Hazard]:
    for entry, dim in ranges:
        start, stop, step = entry.start, entry.stop, entry.step
        if isinstance(step, int) and step <= MIN32:
            problem = f"OpenVINO runs the step {step} wrong, since it does not fit 32 bits"
            yield Hazard("openvino-wide-step", problem, NORMALIZE)
        if entry.clamps and isinstance(start, int) and isinstance(stop, int) and start <= stop and type(dim) is not int:
            problem = (
                f"on a dim that is not fixed, OpenVINO infers that {entry_text(entry)} is empty. It is not on a short "
                "axis, and other slices of the same tensor can come out empty too"
            )
            yield Hazard("openvino-inferred-empty", problem, NORMALIZE)
    if around.unsqueezed and 0 in (result or ()):
        problem = "OpenVINO fails on an Unsqueeze after a slice that is known to be empty"
        yield Hazard("openvino-unsqueeze-of-empty", problem, "Unsqueeze first, or use new_axis_mask as `convert` does")
    if around.fed_64_bits:
        problem = "OpenVINO cuts a bound that is fed as int64 to 32 bits, so a fed INT64_MAX acts as -1"
        yield Hazard("openvino-fed-bounds", problem, "Feed values that fit 32 bits, and make the input int32")
