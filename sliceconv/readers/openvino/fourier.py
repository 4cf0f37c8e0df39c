"""Fourier transforms. A complex tensor has a last axis of two, here as in ONNX."""

from sliceconv.graph.builder import Builder
from sliceconv.graph.values import Value, dtype, ints, rank
from sliceconv.readers.openvino.node import Node, rule
from sliceconv.readers.openvino.shapes import positions


def _axes(node: Node, real_rank: int) -> list[tuple[int, int]]:
    """Each axis with the length that it is cut or filled to first, or -1 to leave it."""
    axes = [axis % real_rank for axis in ints(node.inputs[1], "axes")]
    lengths = [-1] * len(axes) if node.optional(2) is None else ints(node.inputs[2], "signal size")
    return list(zip(axes, lengths, strict=True))


def _fitted(b: Builder, x: Value, axis: int, length: Value | int) -> Value:
    if length == -1:
        return x
    after = b.op("Sub", length, b.dim(x, axis))
    return b.op("Pad", x, b.vector(*[0] * (rank(x) + axis), after, *[0] * (rank(x) - axis - 1)))


def _transformed(b: Builder, x: Value, axis: int, **attributes: int) -> Value:
    """ONNX's first axis is a batch."""
    return b.op("Squeeze", b.op("DFT", b.op("Unsqueeze", x, [0]), axis=axis + 1, **attributes), [0])


@rule("DFT", "IDFT")
def complex_transform(b: Builder, node: Node) -> Value:
    x = node.inputs[0]
    for axis, length in _axes(node, rank(x) - 1):
        x = _transformed(b, _fitted(b, x, axis, length), axis, inverse=node.layer.type.upper() == "IDFT")
    return x


@rule("RDFT")
def real_transform(b: Builder, node: Node) -> Value:
    """Of the last axis listed, only the first half is kept."""
    x = b.op("Unsqueeze", node.inputs[0], [-1])
    for at, (axis, length) in enumerate(reversed(_axes(node, rank(x) - 1))):
        x = _transformed(b, _fitted(b, x, axis, length), axis, onesided=at == 0)
    return x


@rule("IRDFT")
def inverse_real_transform(b: Builder, node: Node) -> Value:
    """The missing half of the last axis listed mirrors the given half, conjugated."""
    x = node.inputs[0]
    *others, (last, wanted) = _axes(node, rank(x) - 1)
    for axis, length in others:
        x = _transformed(b, _fitted(b, x, axis, length), axis, inverse=1)
    count = b.op("Mul", b.op("Sub", b.dim(x, last), 1), 2) if wanted == -1 else b.vector(wanted)
    x, at = _fitted(b, x, last, b.op("Add", b.op("Div", count, 2), 1)), positions(b, count)
    mirrored = b.op("Sub", count, at)
    is_mirrored = b.op("Reshape", b.op("Less", mirrored, at), [-1, *[1] * (rank(x) - last - 1)])
    signs = b.op("Where", is_mirrored, b.const([1, -1], dtype(x)), 1)
    full = b.op("Mul", b.op("Gather", x, b.op("Min", at, mirrored), axis=last), signs)
    return b.op("Gather", _transformed(b, full, last, inverse=1), 0, axis=-1)


@rule("STFT")
def short_time_transform(b: Builder, node: Node) -> Value:
    """A window that is shorter than a frame lies in its middle."""
    signal, window = node.inputs[:2]
    size, step = (b.vector(value) for value in node.inputs[2:])
    spare = b.op("Sub", size, b.dim(window, 0))
    window = b.op("Pad", window, b.vector(half := b.op("Div", spare, 2), b.op("Sub", spare, half)))
    count = b.op("Add", b.op("Div", b.op("Sub", b.dim(signal, -1), size), step), 1)
    starts = b.op("Unsqueeze", b.op("Mul", positions(b, count), step), [1])
    frames = b.op("Mul", b.op("Gather", signal, b.op("Add", starts, positions(b, size)), axis=-1), window)
    last = rank(signal)
    result = _transformed(b, b.op("Unsqueeze", frames, [-1]), last, onesided=1)
    if node.flag("transpose_frames"):
        return b.op("Transpose", result, perm=[*range(last - 1), last, last - 1, last + 1])
    return result
