"""Many slices, each in its dialect's own fields, as one model of that dialect's format."""

from dataclasses import dataclass

import numpy as np

from sliceconv.slices.index import MAX32
from tests.slices.samples import arange, listed
from tests.support.runtimes import run

SUFFIXES = {"tf": ".pb", "onnx": ".onnx", "openvino": ".xml"}
BOUNDS = ("begin", "end", "size", "starts", "ends", "start", "stop")
STEPS = ("strides", "stride", "steps", "step")


@dataclass
class Case:
    shape: tuple
    written: dict
    """An object as `translate` gives it."""

    @property
    def ops(self):
        own = "StridedSlice" if "end" in self.written else "Slice"
        return self.written.get("ops", [{"op": own, **self.written}])


class SliceModel:
    """Case i reads the input `x{i}` and gives `y{i}`. The fields in `fed` are inputs too, where they fit 32 bits."""

    def __init__(self, folder, format, cases, *, dynamic=False, fed=()):
        self.path = folder / f"slices{SUFFIXES[format]}"
        self.cases, self._dynamic, self._fed, self._feeds = cases, dynamic, fed, {}
        {"tf": self._write_tf, "onnx": self._write_onnx, "openvino": self._write_openvino}[format]()
        port = ":0" if format == "tf" else ""
        self.feeds = {name + port: value for name, value in self._feeds.items()}
        self.outputs = [f"y{at}{port}" for at in range(len(cases))]

    def run(self):
        return [listed(value) for value in run(self.path, self.feeds, self.outputs)]

    def _data(self, at, case):
        self._feeds[f"x{at}"] = arange(case.shape)
        return f"x{at}", [None if self._dynamic else size for size in case.shape]

    def _operands(self, op, fields, make_input, make_constant):
        kind = op.get("Index") or op.get("Tind") or op.get("index_type", "int64")
        operands = {}
        for field in (field for field in fields if field in op):
            array = np.array(op[field], kind)
            if field in self._fed and array.size and all(abs(value) < MAX32 for value in op[field]):
                self._feeds[name := f"{field}{len(self._feeds)}"] = array
                operands[field] = make_input(name, array)
            else:
                operands[field] = make_constant(array)
        return operands

    def _write_tf(self):
        import tensorflow as tf

        def placeholder(name, array):
            return tf.compat.v1.placeholder(array.dtype, array.shape, name)

        with tf.Graph().as_default() as graph:
            for at, case in enumerate(self.cases):
                name, shape = self._data(at, case)
                y = tf.compat.v1.placeholder("float32", shape, name)
                for op in case.ops:
                    given = self._operands(op, (*BOUNDS, *STEPS, "dim"), placeholder, tf.constant)
                    given["axis"] = given.pop("dim", op.get("squeeze_dims"))
                    given = {field: value for field, value in given.items() if value is not None}
                    y = getattr(tf.raw_ops, op["op"])(input=y, **given, **_masks(op))
                tf.identity(y, f"y{at}")
        self.path.write_bytes(graph.as_graph_def().SerializeToString())

    def _write_onnx(self):
        import onnx
        from onnx import helper

        graph = onnx.GraphProto(name="slices")

        def fed(name, array):
            graph.input.append(
                helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
            )
            return name

        def constant(array):
            graph.initializer.append(onnx.numpy_helper.from_array(array, name := f"c{len(graph.initializer)}"))
            return name

        for at, case in enumerate(self.cases):
            y, shape = self._data(at, case)
            graph.input.append(helper.make_tensor_value_info(y, onnx.TensorProto.FLOAT, shape))
            for step, op in enumerate(case.ops):
                fields = ("starts", "ends", "axes", "steps") if op["op"] == "Slice" else ("axes",)
                given = self._operands(op, fields, fed, constant)
                inputs = [y, *(given.get(field, "") for field in fields)]
                graph.node.append(helper.make_node(op["op"], inputs, [y := f"t{at}_{step}"], y))
            graph.node.append(helper.make_node("Identity", [y], [f"y{at}"]))
            graph.output.add(name=f"y{at}")
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7), self.path)

    def _write_openvino(self):
        import openvino as ov
        from openvino.utils.node_factory import NodeFactory

        parameters, outputs = [], []

        def parameter(name, shape, kind):
            parameters.append(ov.opset8.parameter([-1 if size is None else size for size in shape], kind, name))
            parameters[-1].output(0).get_tensor().set_names({name})
            return parameters[-1].output(0)

        def constant(array):
            return ov.op.Constant(ov.Tensor(array)).output(0)

        for at, case in enumerate(self.cases):
            y = parameter(*self._data(at, case), np.float32)
            for op in case.ops:
                given = self._operands(
                    op, (*BOUNDS, *STEPS, "axes"), lambda n, a: parameter(n, a.shape, a.dtype), constant
                )
                y = NodeFactory("opset8").create(op["op"], [y, *given.values()], _masks(op)).output(0)
            y.get_tensor().add_names({f"y{at}"})
            outputs.append(y)
        ov.save_model(ov.Model(outputs, parameters), self.path, compress_to_fp16=False)


def _masks(op):
    return {field: value for field, value in op.items() if field.endswith("_mask")}
