"""Convert one model."""

import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from sliceconv import progress
from sliceconv.errors import SliceconvError, about
from sliceconv.formats.detect import Format, Source, identify, target_format
from sliceconv.formats.ends import Ends, parse_layouts
from sliceconv.formats.staging import staged
from sliceconv.operations import routes

OPSETS = range(13, 19)


@dataclass(frozen=True)
class TensorType:
    dtype: str
    shape: list[int | str | None] | None


@dataclass(frozen=True)
class Conversion:
    """What `convert` wrote. `inputs` and `outputs` map each source name to its name in the target."""

    source: Path
    target: Path
    source_format: Format
    target_format: Format
    inputs: dict[str, str]
    outputs: dict[str, str]
    input_types: dict[str, TensorType] = field(default_factory=dict)
    output_types: dict[str, TensorType] = field(default_factory=dict)
    slices: int = 0
    warnings: list[str] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        return {"version": 1, **asdict(self), "source": str(self.source), "target": str(self.target)}


def convert(
    source: str | os.PathLike[str],
    target: str | os.PathLike[str],
    *,
    to: str | None = None,
    inputs: Iterable[str] = (),
    outputs: Iterable[str] = (),
    signature: str | None = None,
    opset: int | None = None,
    fp16: bool = False,
    layouts: Iterable[str] = (),
) -> Conversion:
    """Convert the model at `source` and write it to `target`, whole or not at all.

    The keywords take what the command's flags do. Raises `SliceconvError` for what cannot be converted exactly.
    """
    target = Path(target)
    format = target_format(target, to)
    ends = Ends.parse(inputs, outputs, signature)
    if opset is not None and (format != "onnx" or opset not in OPSETS):
        raise SliceconvError(f"--opset takes {OPSETS[0]} to {OPSETS[-1]}, and only for an ONNX target")
    if fp16 and format != "openvino":
        raise SliceconvError("--fp16 is only for an OpenVINO target")
    with about(os.fspath(source)):
        found = identify(Path(source))
        if signature is not None and found.format != "saved-model":
            raise SliceconvError("--signature is only for a SavedModel source")
        return _through_graph(found, target, format, ends, opset, fp16, parse_layouts(layouts))


def _through_graph(
    source: Source, target: Path, format: Format, ends: Ends, opset: int | None, fp16: bool, layouts: dict[str, str]
) -> Conversion:
    from sliceconv.emitters.common import Options
    from sliceconv.graph.passes import optimize
    from sliceconv.graph.passes.end_layouts import change_layouts
    from sliceconv.graph.slicing import slice_nodes
    from sliceconv.graph.values import Value, stated_dims

    def describe(value: Value) -> TensorType:
        shape = stated_dims(value)
        return TensorType(
            "?" if value.dtype is None else value.dtype.numpy().name, None if shape is None else list(shape)
        )

    progress.announce("Reading")
    model = routes.reader(source.format).read(source, ends)
    change_layouts(model, layouts)
    progress.announce("Optimizing")
    optimize(model)
    input_types = {str(value.name): describe(value) for value in model.graph.inputs}
    output_types = dict(zip(model.output_names, map(describe, model.graph.outputs), strict=True))
    slices = len(slice_nodes(model.graph))
    progress.announce("Writing")
    with staged(target, [source.path, *model.files]) as path:
        written = routes.emitter(format).write(model, path, Options(format, opset, fp16))
    return Conversion(
        source.path,
        target,
        source.format,
        format,
        dict(zip(input_types, written.inputs, strict=True)),
        dict(zip(model.output_names, written.outputs, strict=True)),
        input_types,
        output_types,
        slices,
        model.warnings,
    )
