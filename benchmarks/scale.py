"""How the cost grows with the count of nodes and with the size of the weights."""

import json
import shutil

from benchmarks.peers import SLICECONV
from benchmarks.timing import Bench, Job, agree, header, measure, row

_COUNTS = (5_000, 50_000)
_ROUTES = [(".pb", ".onnx"), (".onnx", ".xml"), (".onnx", ".pb"), (".xml", ".onnx")]


def nodes(bench: Bench) -> None:
    header("Work", "Graph", *(f"{count:,} nodes" for count in _COUNTS), "Time")
    for form in ("chain", "branches"):
        for source, target in _ROUTES:
            jobs = [_conversion(bench, f"{form}_{count}", source, target) for count in _COUNTS]
            _growth(bench, f"`convert` {source} to {target}", form, jobs)
        pairs = [[bench.model(f"{form}_{count}{suffix}") for suffix in (".pb", ".onnx")] for count in _COUNTS]
        _growth(bench, "`diff` .pb and .onnx", form, [Job([SLICECONV, "diff", *p, "--json"], _all_same) for p in pairs])


def _conversion(bench: Bench, name: str, suffix: str, target_suffix: str) -> Job:
    target = bench.out / f"model{target_suffix}"
    command = [SLICECONV, "convert", bench.model(name + suffix), target]
    return Job(command, lambda _: agree(bench.model(f"{name}.onnx"), target))


def _all_same(printed: str) -> bool:
    return {found["verdict"] for found in json.loads(printed)["slices"]} == {"same"}


def _growth(bench: Bench, work: str, form: str, jobs: list[Job]) -> None:
    small, large = bench.costs(*jobs)
    row(work, form, small, large, f"{large.seconds / small.seconds:.1f}x")


def weights(bench: Bench) -> None:
    source = bench.model("heavy.onnx")
    size = source.with_suffix(".data").stat().st_size / 1e6
    as_ir = bench.folder / "heavy" / "model.xml"
    as_ir.parent.mkdir(exist_ok=True)
    measure([SLICECONV, "convert", source, as_ir])
    to_ir, to_onnx = bench.out / "model.xml", bench.out / "model.onnx"
    jobs = {
        "ONNX to IR": Job([SLICECONV, "convert", source, to_ir], lambda _: agree(source, to_ir)),
        "IR to ONNX": Job([SLICECONV, "convert", as_ir, to_onnx], lambda _: agree(source, to_onnx)),
        "`inspect` of ONNX": Job([SLICECONV, "inspect", source], lambda printed: "x[:, ::-1]" in printed),
        "`inspect` of IR": Job([SLICECONV, "inspect", as_ir], lambda printed: "x[:, ::-1]" in printed),
    }
    header(f"Work on {size:,.0f} MB of weights", "sliceconv", "Memory, to the weights")
    for work, job in jobs.items():
        (cost,) = bench.costs(job)
        row(work, cost, f"{cost.megabytes / size:.2f}x")
    shutil.rmtree(as_ir.parent)
