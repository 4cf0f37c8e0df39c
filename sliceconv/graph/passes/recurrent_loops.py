"""Replace a Loop that runs an LSTM or a GRU cell over a sequence by that op, which runtimes run much faster."""

from collections.abc import Sequence

import numpy as np
import onnx_ir as ir

from sliceconv.graph.builder import Builder
from sliceconv.graph.editing import replace
from sliceconv.graph.model import Model
from sliceconv.graph.passes.recurrent_cells import Cell, find_cell
from sliceconv.graph.slicing import Operands, add_slice, index_of, is_slice
from sliceconv.graph.values import Value, bodies, constant, dims, operand, producer, shape, size, walk
from sliceconv.slices.index import FULL, Index, Pick, Range, Rest

_LARGEST_BODY = 100  # nodes; a cell has about 20


def fuse_recurrent_loops(model: Model) -> None:
    for node in walk(model.graph):
        if node.op_type == "Loop" and not node.domain and (results := _fused(Builder.before(model, node), node)):
            replace(node, results)


def _original(value: Value, *copies: str) -> Value:
    while (node := value.producer()) is not None and node.op_type in ("Identity", *copies):
        value = operand(node, 0)
    return value


def _is_true(value: Value | None) -> bool:
    return value is not None and (known := constant(_original(value))) is not None and bool(known.all())


def _fused(b: Builder, loop: ir.Node) -> Sequence[Value] | None:
    (body,) = bodies(loop)
    count, entered, *initial = loop.inputs
    turn, _, *carried = body.inputs
    going, *results = map(_original, body.outputs)
    if count is None or not carried or not _is_true(entered) or not _is_true(going) or len(body) > _LARGEST_BODY:
        return None
    if (cell := find_cell(carried, results[: len(carried)])) is None:
        return None
    fed = {value for gate in cell.gates for value in gate.matrices} - {cell.states[0]}
    if len(fed) != 1 or (sequence := _sequence(step := fed.pop(), turn)) is None:
        return None
    # Besides the states, it may give every hidden state, and the last one in a list of one.
    hidden, others = cell.following[0], [at for at, value in enumerate(carried) if value not in cell.states]
    wrappers = [producer(results[at], "Unsqueeze") for at in others]
    if any(value is not hidden for value in results[len(carried) :]) or not all(_wraps(w, hidden) for w in wrappers):
        return None
    if any(dims(carried[at]) is None for at in others):
        return None
    starts = [operand(loop, 2 + carried.index(state)) for state in cell.states]
    known = constant(count)
    if (known is not None and known <= 0) or not _fits(cell, step, starts):
        return None
    ran = b.op("Greater", count, 0)
    every, *last = _run(b, cell, step, _first(b, sequence, count, at_least_one=known is None), starts)
    if known is None:
        every = _first(b, every, count)
    finals = dict(zip(cell.states, last, strict=True)) | {carried[at]: b.op("Unsqueeze", last[0], [0]) for at in others}
    if known is None:
        finals = {key: _unless_empty(b, ran, value, initial[carried.index(key)]) for key, value in finals.items()}
    return [*(finals[value] for value in carried), *[every] * (len(results) - len(carried))]


def _unless_empty(b: Builder, ran: Value, final: Value, start: Value | None) -> Value:
    assert start is not None
    if 0 in shape(start):  # a list whose dims only a write would have told
        return b.op("Where", ran, final, 0)
    return b.op("Where", ran, final, start)


def _wraps(unsqueeze: ir.Node | None, value: Value) -> bool:
    axes = None if unsqueeze is None or unsqueeze.inputs[0] is not value else constant(unsqueeze.inputs[1])
    return axes is not None and axes.tolist() == [0]


def _sequence(step: Value, turn: Value) -> Value | None:
    """The tensor from outside the loop whose rows `step` goes through."""
    if (node := step.producer()) is None or len(node.inputs) != 2:
        return None
    rows, position = operand(node, 0), operand(node, 1)
    if is_slice(node):
        first, *rest = index_of(node).entries
        picks_row = isinstance(first, Pick) and dims(position) == (1,) and set(rest) <= {FULL, Rest()}
    else:
        picks_row = node.op_type == "Gather" and not node.attributes.get_int("axis", 0) and dims(position) == ()
    is_outer = rows.graph is not turn.graph and rows.dtype == ir.DataType.FLOAT
    return rows if picks_row and is_outer and _original(position, "Cast", "Reshape", "Unsqueeze") is turn else None


def _fits(cell: Cell, step: Value, starts: Sequence[Value]) -> bool:
    """Whether nothing relies on broadcasting, which the op does not do."""
    width, is_single = len(cell.gates[0].bias), shape(step)[0] == 1
    if any(len(gate.bias) != width or len(gate.matrices) != 2 for gate in cell.gates):
        return False
    shapes = [dims(value) or (0,) for value in (*cell.states, *starts)]
    return all(known[1:] == (width,) and (known[0] == 1) == is_single for known in shapes)


def _first(b: Builder, rows: Value, count: Value, *, at_least_one: bool = False) -> Value:
    """The first `count` rows. The ops take no empty sequence, so a row of zeros may stand in."""
    if (known := constant(count)) is not None and shape(rows)[0] == known:
        return rows
    operands = Operands(b)
    kept = add_slice(b, rows, Index((Range(stop=operands.scalar(b.op("Max", count, 0))),)), operands)
    if at_least_one:
        kept = b.op("Pad", kept, b.vector(0, 0, 0, b.cast(b.op("Less", count, 1), np.int64), 0, 0))
        b.set_shape(kept, [None, *shape(rows)[1:]])
    return kept


def _run(b: Builder, cell: Cell, step: Value, sequence: Value, starts: Sequence[Value]) -> list[Value]:
    """Every hidden state, then the last value of each state."""
    width = size(cell.states[0], 1)
    weights = [
        np.concatenate([gate.matrices[value].T for gate in cell.gates])[None] for value in (step, cell.states[0])
    ]
    biases = np.zeros((2, len(cell.gates), width), np.float32)
    biases[0] = [gate.bias for gate in cell.gates]
    settings = {"hidden_size": width}
    if cell.reset_bias is not None:
        biases[1, -1], settings["linear_before_reset"] = cell.reset_bias, 1
    states = [b.op("Unsqueeze", start, [0]) for start in starts]
    every, *last = b.ops(cell.op, 1 + len(states), sequence, *weights, biases.reshape(1, -1), None, *states, **settings)
    return [b.op("Squeeze", every, [1]), *(b.op("Squeeze", value, [0]) for value in last)]
