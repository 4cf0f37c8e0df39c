"""Restate the graph in the ops that have a TensorFlow rule."""

from sliceconv.emitters.tensorflow.lowering.channels_last import CHANNELS_LAST
from sliceconv.emitters.tensorflow.lowering.resize import resize
from sliceconv.emitters.tensorflow.lowering.slices import lower_slices, plain_slice
from sliceconv.graph.decompositions import DECOMPOSITIONS, expand
from sliceconv.graph.model import Model
from sliceconv.graph.passes.dead_code import remove_dead_code
from sliceconv.graph.passes.transposes import cancel_transposes

LOWERED = {**DECOMPOSITIONS, **CHANNELS_LAST, "Resize": resize, "Slice": plain_slice}


def lower(model: Model) -> None:
    expand(model, LOWERED)
    remove_dead_code(model)
    cancel_transposes(model)
    lower_slices(model)
    remove_dead_code(model)
