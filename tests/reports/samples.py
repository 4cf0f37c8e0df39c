"""Results to render, and names that try to be more than text."""

from pathlib import Path

from markdown_it import MarkdownIt

from sliceconv.operations.batch.result import Batch, ModelResult
from sliceconv.operations.diff.result import Compared, Diff, Finding
from sliceconv.slices.difference import explain
from sliceconv.slices.index import Index, Range, Runtime
from sliceconv.slices.parsing import parse_index

HOSTILE = {
    "<script>document.title='run'</script><img src=x>": None,
    '"\'></pre></style></title><b id="planted">&amp;]]><!--': None,
    "a|b\\|c `d` ```e``` *f* [g](h) ![i](j) $k$ @l": None,
    "`tick`": None,
    "{{ 7 * 7 }}{% raw %}": None,
    "é 名前 🙂": None,
    "\x00\x1b[2J\r\x0c\ufffe": r"\x00\x1b[2J\r\x0c\ufffe",
    "\u202egpj.onnx\u2028": r"\u202egpj.onnx\u2028",
    "latin\udce9": r"latin\udce9",
}
SHOWN = {name: shown or name for name, shown in HOSTILE.items()}


def model(name, status="converted", **facts):
    source, target = Path("models", name), Path("out", name).with_suffix(".xml")
    if status in ("converted", "unchanged"):
        facts = {"files": [target.with_suffix(".bin"), target], "size": 1_234_567, "slices": 6} | facts
    return ModelResult(name, source, target, status, **facts)


def every_outcome():
    models = [
        model("a.onnx", seconds=1.25, verified=True, inputs={"x:0": "x"}, warnings=["output 'y' is all zeros"]),
        model("b.onnx", "unchanged"),
        model("c.onnx", "skipped"),
        model("d.onnx", "failed", failure="refused", message="unsupported ops:\n  Foo x2", stale=True),
        model("e.onnx", "failed", failure="mismatch", message="output 'y' differs"),
        model("f.onnx", "failed", failure="crash", message="its worker crashed", log="Segmentation fault"),
        model("g.onnx", "failed", failure="timeout", message="it took longer than 5 s"),
        model("h.onnx", "interrupted"),
    ]
    return Batch("openvino", Path("out"), models, "1/2", Path("sliceconv.toml"), 7.5, ["a table matches no file"])


def batch_named(name):
    """`name` is in every place that text from outside can reach."""
    path = Path(name)
    facts = {"files": [path], "slices": 0, "inputs": {name: "x"}, "outputs": {"y": name}, "warnings": [name]}
    models = [
        ModelResult(name, path, path, "converted", **facts),
        ModelResult(name, path, path, "failed", "crash", name, name, stale=True),
    ]
    return Batch("onnx", path, models, config=path, warnings=[name])


def node(name, text="x[1:3]"):
    return (Compared(name, "", "StridedSlice", text, {"begin": [0, 1], "end": [0, 3], "begin_mask": 1}),)


def different(left, right, shape, name="crop"):
    difference = explain(parse_index(left), parse_index(right), shape)
    return Finding("different", node(name, left), node(name, right), str(difference.counterexample), shape, difference)


def every_verdict(strict=False):
    findings = (
        Finding("same", node("boxes"), node("boxes"), shape=(None, 6)),
        different("x[:, 1:4, ::-1]", "x[:, :4, ::-1]", (2, 6, 3)),
        Finding("missing", node("gone"), (), "the right model has no such slice"),
        Finding("added", (), node("new"), "the left model has no such slice"),
        Finding("folded", node("batch"), (), "the right model holds its value as a constant"),
        Finding("unknown", node("moving"), node("moving"), "its bounds come at run time"),
    )
    return Diff("a.pb", "b.xml", findings, strict, ("one function was not compared",))


def diff_named(name):
    nodes = (Compared(name, name, name, name, {name: name}),)
    difference = explain(Index((Range(Runtime(name, 0)),)), parse_index("x[1:]"), (name,))
    findings = (Finding("different", nodes, nodes, name, (name,), difference), Finding("folded", nodes, (), name))
    return Diff(name, name, findings, notes=(name,))


def markdown_tokens(path):
    """As GitHub parses it: CommonMark with tables and inline HTML."""
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(path.read_text(encoding="utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ())) if token.type != "inline"]
