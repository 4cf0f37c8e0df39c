"""Make a slice node's index one that a target's dialect can encode, computing in the graph what needs run time.

OpenVINO works out an interval for each bound that comes from a shape, and sizes the result by it. It gets that wrong
for a backward range and after Equal, and then runs the model wrong. It has no interval rule for Less, so the bounds
that are computed here pass through Less and Where, never through Equal or Min.
"""

from dataclasses import replace

from sliceconv.graph.slicing import Operands
from sliceconv.graph.values import Value, dims
from sliceconv.slices.index import Entry, Index, Length, Pick, Range, Runtime, Scalar
from sliceconv.slices.rules import clamped, unclamped
from sliceconv.slices.shapes import with_dims


def for_numpy_target(x: Value, index: Index, operands: Operands) -> Index:
    """The same slice with no clamping range, for TensorFlow."""
    entries: list[Entry] = []
    for (entry, axis), (_, dim) in zip(index.with_axes(), with_dims(index, dims(x)), strict=True):
        if isinstance(entry, Range) and axis is not None and unclamped(entry, dim) is None:
            b = operands.b
            start = b.op("Max", operands.vector([entry.start or 0]), b.op("Neg", b.dim(x, axis)))
            entry = Range(operands.scalar(start), entry.stop, entry.step)
        entries.append(entry)
    return Index(tuple(entries))


def for_clamping_target(x: Value, index: Index, operands: Operands) -> tuple[Index, list[int]]:
    """The same slice for ONNX or OpenVINO, and the axes of its result that are left to squeeze.

    A pick from run time becomes a range of one element, since OpenVINO gives garbage for it otherwise.
    """
    entries: list[Entry] = []
    squeezed = []
    for (entry, axis), (_, dim) in zip(index.with_axes(), with_dims(index, dims(x)), strict=True):
        if axis is not None and isinstance(entry, Pick) and isinstance(entry.index, Runtime):
            b, at = operands.b, operands.vector([entry.index])
            stop = b.op("Add", b.op("Where", b.op("Less", at, 0), b.op("Add", at, b.dim(x, axis)), at), 1)
            entry = Range(entry.index, operands.scalar(stop))
            squeezed.append(len(entries))
        elif axis is not None and isinstance(entry, Range) and entry.may_run_backward and not entry.static():
            entry = _backward(entry, operands.b.dim(x, axis), operands, clamped(entry, dim) is None)
        entries.append(entry)
    result = Index(tuple(entries))
    return result, [axis for at, axis in result.result_axes().items() if at in squeezed]


def _backward(entry: Range, size: Value, operands: Operands, rules_differ: bool) -> Range:
    b = operands.b
    assert not isinstance(entry.stop, Length)
    backward = b.op("Less", operands.vector([entry.step]), 0)
    start: Scalar | None = entry.start
    if start is None and isinstance(entry.step, Runtime):
        start = operands.scalar(b.op("Where", backward, -1, b.const([0])))
    elif isinstance(start, Runtime):
        start = operands.scalar(capped(start, size, operands))
    if entry.stop is None:
        stop = b.op("Where", backward, b.op("Sub", -1, size), size)
    else:
        # onnxruntime takes an end of MAX32 or MAX64 as open, even backward.
        stop = capped(entry.stop, size, operands)
    if rules_differ:
        # The start will be clamped to 0; a stop of 0 then keeps the result empty.
        underruns = b.op("Less", operands.vector([start or 0]), b.op("Neg", size))
        stop = b.op("Where", b.op("And", backward, underruns), 0, stop)
    return replace(entry, start=start, stop=operands.scalar(stop), clamps=True)


def capped(bound: Scalar, size: Value, operands: Operands) -> Value:
    """The lesser of a bound and the size of its axis, which selects the same."""
    b, value = operands.b, operands.vector([bound])
    return b.op("Where", b.op("Less", value, size), value, size)
