"""Move a constant that is added per channel after a convolution into its bias, and a Pad before it into its pads."""

import numpy as np
import onnx_ir as ir

from sliceconv.graph.builder import Builder
from sliceconv.graph.editing import redirect, remove
from sliceconv.graph.model import Model
from sliceconv.graph.values import constant, dims, has_one_use, is_constant, operand, producer, walk


def fuse_into_convolutions(model: Model) -> None:
    for node in walk(model.graph):
        if node.op_type == "Add" and not node.domain:
            _fuse_bias(model, node)
        elif node.op_type == "Conv" and not node.domain:
            _fuse_pad(node)


def _fuse_bias(model: Model, add: ir.Node) -> None:
    x, term = sorted((operand(add, 0), operand(add, 1)), key=is_constant)
    conv = producer(x, "Conv") or producer(x, "ConvTranspose")
    shape, term_shape = dims(x), dims(term)
    if conv is None or conv.domain or conv.graph is not add.graph or len(conv.inputs) > 2 or not has_one_use(x):
        return
    if shape is None or term_shape is None or not is_constant(term):
        return
    if (1,) * (len(shape) - len(term_shape)) + term_shape != (1, shape[1]) + (1,) * (len(shape) - 2):
        return
    conv.resize_inputs(3)
    conv.replace_input_with(2, Builder.before(model, conv).op("Reshape", term, [-1]))
    x.name = add.outputs[0].name
    redirect(add.outputs[0], x)
    remove(add)


def _fuse_pad(conv: ir.Node) -> None:
    pad = producer(conv.inputs[0], "Pad")
    if pad is None or len(pad.inputs) > 3 or pad.attributes.get_string("mode", "constant") != "constant":
        return
    pads, fill = constant(pad.inputs[1]), constant(pad.inputs[2]) if len(pad.inputs) > 2 else np.zeros(())
    if pads is None or fill is None or fill.any() or (pads < 0).any() or pads.reshape(2, -1)[:, :2].any():
        return
    if conv.attributes.get_string("auto_pad", "NOTSET") in ("NOTSET", "VALID"):
        total = pads.reshape(2, -1)[:, 2:].ravel() + (conv.attributes.get_ints("pads") or 0)
        conv.attributes.pop("auto_pad", None)
        conv.attributes["pads"] = ir.AttrInt64s("pads", total.tolist())
        conv.replace_input_with(0, pad.inputs[0])
