"""Print "same" if each target gives its source's outputs in the real runtimes; or count a model's slice nodes."""

import sys
from pathlib import Path

import numpy as np
import onnx

from tests.support.runtimes import assert_same, run


def ends(path: Path) -> tuple[dict[str, np.ndarray], str]:
    """Seeded feeds and the output's name. The benchmark's models have one of three signatures."""
    random = np.random.default_rng(0)
    if path.name.startswith("MiniLM"):
        ids = random.integers(1, 9000, (1, 128))
        return {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}, "last_hidden_state"
    if path.suffix == ".pb":
        return {"x:0": random.uniform(0, 255, (1, 224, 224, 3)).astype(np.float32)}, "Identity:0"
    (first,) = onnx.load(path, load_external_data=False).graph.input
    shape = [dim.dim_value or 1 for dim in first.type.tensor_type.shape.dim]
    return {"x:0": random.uniform(0, 1, shape).astype(np.float32)}, "Identity:0"


def slice_count(path: Path) -> int:
    if path.suffix == ".onnx":
        return sum(node.op_type == "Slice" for node in onnx.load(path).graph.node)
    from tensorboard.compat.proto.graph_pb2 import GraphDef

    return sum(node.op in ("Slice", "StridedSlice") for node in GraphDef.FromString(path.read_bytes()).node)


def evaluate(path: Path, feeds: dict[str, np.ndarray]) -> np.ndarray:
    """By OpenVINO's reference kernels, since its CPU device takes many minutes to compile 50,000 nodes."""
    import openvino

    result = openvino.Tensor(openvino.Type.f32, [0])
    openvino.Core().read_model(path).evaluate([result], [openvino.Tensor(feeds["x:0"])])
    return result.data.copy()


def main(arguments: list[str]) -> None:
    if arguments[0] == "--slices":
        print(slice_count(Path(arguments[1])))
        return
    for source, target in zip(map(Path, arguments[::2]), map(Path, arguments[1::2]), strict=True):
        feeds, output = ends(source)
        is_huge_ir = target.suffix == ".xml" and source.name.startswith(("chain", "branches"))
        got = evaluate(target, feeds) if is_huge_ir else run(target, feeds, [output])[0]
        assert_same(got, run(source, feeds, [output])[0], 1e-3)
    print("same")


if __name__ == "__main__":
    main(sys.argv[1:])
