import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from sliceconv import SliceconvError
from sliceconv.operations.batch.result import Batch
from sliceconv.reports import write_batch_report
from tests.reports.samples import every_outcome, markdown_tokens, model
from tests.support.command import FIXTURES


@pytest.fixture
def report(tmp_path):
    def write(name, result=None):
        write_batch_report(result or every_outcome(), tmp_path / name)
        return tmp_path / name

    return write


def test_junit_tells_failures_from_errors(report):
    suite = ElementTree.parse(report("r.XML")).find("testsuite")
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["8", "2", "3", "1"]
    cases = {case.get("name"): [(part.tag, part.get("type")) for part in case] for case in suite.iter("testcase")}
    assert cases == {
        "models/a.onnx": [("system-out", None)],
        "models/b.onnx": [("system-out", None)],
        "models/c.onnx": [("skipped", None)],
        "models/d.onnx": [("failure", "refused")],
        "models/e.onnx": [("failure", "mismatch")],
        "models/f.onnx": [("error", "crash"), ("system-out", None)],
        "models/g.onnx": [("error", "timeout")],
        "models/h.onnx": [("error", "interrupted")],
    }
    assert "Foo x2\nout/d.xml is left from an earlier run" in suite.find("*/failure").text


def test_json_keeps_what_version_1_promised(report):
    written = json.loads(report("r.json").read_text())
    promised = json.loads(Path(__file__).with_name("batch_v1.json").read_text())
    for old, new in zip(promised.pop("models"), written["models"], strict=True):
        assert old.items() <= new.items()
    assert (promised | {"sliceconv": written["sliceconv"]}).items() <= written.items()


def test_markdown_has_a_row_for_each_model_and_each_cause(report):
    tokens = markdown_tokens(report("r.md"))
    assert [token.type for token in tokens].count("tr_open") == 1 + 8
    causes = [token.content.splitlines()[0] for token in tokens if token.type == "fence"]
    assert causes == ["unsupported ops:", "output 'y' differs", "its worker crashed", "it took longer than 5 s"]


def test_markdown_fits_a_job_summary_and_keeps_the_failures(report):
    models = [model(f"{'é' * 100}{number}.onnx") for number in range(3000)]
    models.append(model("last.onnx", "failed", failure="refused", message="it is empty"))
    text = report("r.md", Batch("onnx", Path("out"), models)).read_bytes()
    assert len(text) < 2**20
    assert b"it is empty" in text
    assert b"The rest is left out" in text


def test_the_page_opens_with_the_failures(report, browser):
    browser.open(report("r.html"))
    assert browser.each("h1") == ["Stopped with 1 of 8 models left"]
    assert browser.each(".item .badge")[:5] == ["refused", "mismatch", "crash", "timeout", "interrupted"]
    assert browser.each("pre")[:2] == ["unsupported ops:\n  Foo x2", "output 'y' differs"]


def test_the_page_filters_and_unfolds(report, browser):
    browser.open(report("r.html"))
    browser.click("label:has([value=converted])")
    assert (browser.each(".item .name"), browser.each(".pairs li")) == (["models/a.onnx"], [])
    browser.click("summary")
    assert browser.each(".pairs li") == ["out/a.bin", "out/a.xml", "x:0 → x"]
    browser.click("label")
    assert len(browser.each(".item")) == 8


@pytest.mark.parametrize("suffix", ["xml", "json", "md", "html"])
def test_an_empty_shard_has_a_report(report, suffix):
    text = report(f"r.{suffix}", Batch("onnx", Path("out"), [], "3/3")).read_text()
    assert ('tests="0"' if suffix == "xml" else "3/3") in text


def test_a_report_replaces_a_report_but_no_model(report, tmp_path):
    assert report("r.xml") == report("r.xml")
    shutil.copy(FIXTURES / "detector.xml", tmp_path)
    with pytest.raises(SliceconvError, match="would overwrite a model"):
        report("detector.xml")
    assert (tmp_path / "detector.xml").read_bytes() == (FIXTURES / "detector.xml").read_bytes()
