"""Recognise an LSTM or a GRU cell in a loop's body, however its products and sums are grouped."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import onnx_ir as ir

from sliceconv.graph.slicing import index_of, is_slice
from sliceconv.graph.values import Array, Value, constant, dims, operand, producer, size
from sliceconv.slices.index import FULL, Range, Rest


@dataclass(frozen=True)
class Affine:
    """`bias`, plus each value times its matrix."""

    matrices: dict[Value, Array]
    bias: Array

    def columns(self, chosen: slice) -> "Affine":
        return Affine({value: matrix[:, chosen] for value, matrix in self.matrices.items()}, self.bias[chosen])


@dataclass(frozen=True)
class Cell:
    op: str
    states: Sequence[Value]
    """The body's inputs: the hidden state, and an LSTM's cell state."""
    following: Sequence[Value]
    gates: Sequence[Affine]
    """In ONNX's order."""
    reset_bias: Array | None = None
    """Of a GRU that applies its reset gate after the product."""


def find_cell(states: Sequence[Value], following: Sequence[Value]) -> Cell | None:
    """`states` are a body's carried inputs, and `following` their next values."""
    matcher = _Matcher(dict(zip(states, following, strict=True)))
    return next((cell for state in states for cell in (*matcher.lstm(state), *matcher.gru(state))), None)


def _either_way(value: Value, op: str) -> list[tuple[Value, Value]]:
    node = producer(value, op)
    return [] if node is None else [(operand(node, 0), operand(node, 1)), (operand(node, 1), operand(node, 0))]


def _inside(value: Value, op: str) -> Value | None:
    node = producer(value, op)
    return None if node is None else operand(node, 0)


def _width(value: Value) -> int:
    """The columns of a matrix, or 0."""
    return shape[1] if (shape := dims(value)) and len(shape) == 2 and isinstance(shape[1], int) else 0


def _is_one(value: Value) -> bool:
    return (array := constant(value)) is not None and array.tolist() == 1


def _other_factor(product: Value, factor: Value) -> Value | None:
    return next((other for one, other in _either_way(product, "Mul") if one is factor), None)


class _Matcher:
    def __init__(self, following: dict[Value, Value]) -> None:
        self._following = following
        self._affine = cache(self._read_affine)
        self._graph = next(iter(following)).graph

    def _gate(self, value: Value | None, activation: str = "Sigmoid") -> Affine | None:
        if value is None or (node := value.producer()) is None:
            return None
        if chosen := _columns(node, value):  # several gates share one activation
            whole = self._gate(operand(node, 0), activation)
            return whole and whole.columns(chosen)
        return self._affine(operand(node, 0)) if node.op_type == activation else None

    def lstm(self, hidden: Value) -> Iterator[Cell]:
        """c = forget * c + input * tanh(candidate), and h = output * tanh(c)."""
        for output, squashed in _either_way(self._following[hidden], "Mul"):
            for state in (state for state, value in self._following.items() if value is _inside(squashed, "Tanh")):
                for kept, added in _either_way(self._following[state], "Add"):
                    for share, candidate in _either_way(added, "Mul"):
                        found = [*map(self._gate, (share, output, _other_factor(kept, state)))]
                        if len(gates := [gate for gate in (*found, self._gate(candidate, "Tanh")) if gate]) == 4:
                            yield Cell(
                                "LSTM", [hidden, state], [self._following[hidden], self._following[state]], gates
                            )

    def gru(self, hidden: Value) -> Iterator[Cell]:
        """h = update * h + (1 - update) * tanh(candidate)."""
        for kept, added in _either_way(self._following[hidden], "Add"):
            update = _other_factor(kept, hidden)
            for rest, squashed in _either_way(added, "Mul"):
                one, subtracted = (_either_way(rest, "Sub") or [(rest, rest)])[0]
                gate, inner = self._gate(update), _inside(squashed, "Tanh")
                if gate and inner and subtracted is update and _is_one(one):
                    for reset, candidate, bias in self._candidates(inner, hidden):
                        yield Cell("GRU", [hidden], [self._following[hidden]], [gate, reset, candidate], bias)

    def _candidates(self, value: Value, hidden: Value) -> Iterator[tuple[Affine, Affine, Array | None]]:
        """The reset gate, the candidate as if it had none, and the bias that the gate applies to."""
        if (whole := self._affine(value)) and hidden not in whole.matrices:
            for product in whole.matrices:
                if reset := self._gate(_other_factor(product, hidden)):
                    matrices = {hidden if key is product else key: matrix for key, matrix in whole.matrices.items()}
                    yield reset, Affine(matrices, whole.bias), None
        for outer, product in _either_way(value, "Add"):
            for factor, inner in _either_way(product, "Mul"):
                reset, plain, gated = self._gate(factor), self._affine(outer), self._affine(inner)
                if reset and plain and gated and hidden not in plain.matrices and list(gated.matrices) == [hidden]:
                    yield reset, Affine(plain.matrices | gated.matrices, plain.bias), gated.bias

    def _read_affine(self, value: Value) -> Affine | None:
        node, width = value.producer(), _width(value)
        if node is None or node.graph is not self._graph or not width:
            return None
        if node.op_type == "MatMul" and (matrix := constant(node.inputs[1])) is not None and matrix.ndim == 2:
            return _product(operand(node, 0), matrix)
        if node.op_type == "Add":
            return self._sum(operand(node, 0), operand(node, 1), width)
        chosen = _columns(node, value)
        whole = chosen and self._affine(operand(node, 0))
        return whole.columns(chosen) if whole and chosen else None

    def _sum(self, first: Value, second: Value, width: int) -> Affine | None:
        terms = []
        for value in (first, second):
            if (array := constant(value)) is not None and array.shape in ((), (1,), (width,), (1, width)):
                terms.append(Affine({}, np.broadcast_to(array.ravel(), width)))
            elif _width(value) == width and (term := self._affine(value)):
                terms.append(term)
        if len(terms) < 2 or terms[0].matrices.keys() & terms[1].matrices.keys():
            return None
        return Affine(terms[0].matrices | terms[1].matrices, terms[0].bias + terms[1].bias)


def _product(x: Value, matrix: Array) -> Affine | None:
    joined = producer(x, "Concat")
    is_row = joined is not None and joined.attributes.get_int("axis") in (1, -1)
    parts = [part for part in joined.inputs if part] if joined is not None and is_row else [x]
    widths = list(map(_width, parts))
    if not all(widths) or len(set(parts)) < len(parts):
        return None
    blocks = np.split(matrix, np.cumsum(widths[:-1], dtype=int))
    return Affine(dict(zip(parts, blocks, strict=True)), np.zeros(matrix.shape[1], matrix.dtype))


def _columns(node: ir.Node, value: Value) -> slice | None:
    """Which columns of its first input `value` is, if the node only takes some."""
    if node.op_type == "Split" and node.attributes.get_int("axis") in (1, -1) and all(map(_width, node.outputs)):
        start = sum(size(part, 1) for part in node.outputs[: value.index()])
        return slice(start, start + size(value, 1))
    if is_slice(node):
        match index_of(node).entries:
            case (rows, Range(clamps=False) as columns) if rows in (FULL, Rest()) and (bounds := columns.static()):
                return slice(*bounds)
    return None
