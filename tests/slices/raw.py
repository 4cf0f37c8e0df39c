"""Random valid slices in a dialect's own fields, with all the junk that its runtime ignores."""

from sliceconv.slices.index import MAX32, MIN32
from tests.slices.models import Case
from tests.slices.samples import random_bound, random_key, random_shape, random_step

MASKS = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


def random_case(rng, dialect, empty=0.05):
    shape = random_shape(rng, least_rank=0 if dialect == "tf" else 1, empty=empty)
    return Case(shape, _MAKERS[dialect](rng, shape))


def _rows(rng, key):
    rows = []
    for part in key:
        row = {"begin": random_bound(rng), "end": random_bound(rng), "strides": rng.randint(1, 3)}
        if isinstance(part, slice):
            row |= {"strides": part.step, "begin_mask": part.start is None, "end_mask": part.stop is None}
            row |= {name: at for name, at in (("begin", part.start), ("end", part.stop)) if at is not None}
        elif isinstance(part, int):
            row |= {"begin": part, "shrink_axis_mask": True}
        else:
            row["ellipsis_mask" if part is ... else "new_axis_mask"] = True
        rows.append(row)
    return rows


def _index_type(rng, *lists):
    return (
        "int32"
        if all(MIN32 <= value <= MAX32 for values in lists for value in values) and rng.random() < 0.5
        else "int64"
    )


def _tf(rng, shape):
    rows = _rows(rng, random_key(rng, shape))
    for row in rows:
        # A bit loses against any that stands later in this list.
        weaker = ["begin_mask", "end_mask", "shrink_axis_mask", "new_axis_mask", "ellipsis_mask"]
        strongest = max((at for at, name in enumerate(weaker) if at > 1 and row.get(name)), default=0)
        row |= {name: rng.random() < 0.2 for name in weaker[:strongest]}
    bounds = {name: [row[name] for row in rows] for name in ("begin", "end", "strides")}
    masks = {name: sum(row.get(name, 0) << at for at, row in enumerate(rows)) for name in MASKS}
    masks["end_mask"] |= rng.choice([0, 0, -1]) << len(rows)
    return bounds | masks | {"Index": _index_type(rng, *bounds.values())}


def _tf_slice(rng, shape):
    begin = [rng.randint(0, size) // 2 for size in shape]
    size = [rng.choice([-1, rng.randint(0, size - at), size - at]) for size, at in zip(shape, begin, strict=True)]
    return {"begin": begin, "size": size, "Index": _index_type(rng)}


def _ranges(rng, shape, names, type_field):
    axes = rng.sample(range(len(shape)), rng.randint(1, len(shape)))
    steps = [random_step(rng) for _ in axes]
    # Two bounds in three are drawn in the order that takes something.
    pairs = [[random_bound(rng, 0.2), random_bound(rng, 0.2)] for _ in axes]
    pairs = [
        sorted(pair, key=lambda at, axis=axis: at + shape[axis] * (at < 0), reverse=step < 0)
        if rng.random() < 0.7
        else pair
        for pair, step, axis in zip(pairs, steps, axes, strict=True)
    ]
    fields = dict(zip(names, (*map(list, zip(*pairs, strict=True)), steps), strict=True))
    if axes != list(range(len(axes))) or rng.random() < 0.5:
        fields["axes"] = [axis - rng.choice([0, len(shape)]) for axis in axes]
    return fields | {type_field: _index_type(rng, *fields.values())}


def _openvino_slice(rng, shape):
    fields = _ranges(rng, shape, ("start", "stop", "step"), "index_type")
    return fields | {"step": _within_32_bits(fields["step"])}


def _openvino(rng, shape):
    """Only forms that OpenVINO runs right: an ellipsis covers an axis, and a new axis leaves none implicit."""
    key = list(random_key(rng, shape))
    spare = len(shape) - sum(part is not None and part is not ... for part in key)
    if ... in key and not spare:
        key.remove(...)
    elif ... not in key and (None in key or not key):
        key += [slice(None, None, 1)] * spare
    rows = _rows(rng, key)
    bounds = {name: [row[name] for row in rows] for name in ("begin", "end")}
    bounds["stride"] = _within_32_bits(row["strides"] for row in rows)
    masks = {name: [int(row.get(name, 0)) for row in rows] for name in MASKS}
    return bounds | masks | {"index_type": _index_type(rng, *bounds.values())}


def _within_32_bits(steps):
    """OpenVINO runs a longer step wrong."""
    return [max(-(10**9), min(step, 10**9)) for step in steps]


_MAKERS = {
    "tf": _tf,
    "tf-slice": _tf_slice,
    "onnx": lambda rng, shape: _ranges(rng, shape, ("starts", "ends", "steps"), "Tind"),
    "openvino": _openvino,
    "openvino-slice": _openvino_slice,
}
