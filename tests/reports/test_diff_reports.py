import json
import random
from xml.etree import ElementTree

import numpy as np
import pytest

from sliceconv.operations.diff.result import Diff
from sliceconv.reports import write_diff_report
from sliceconv.reports.drawing import strips
from sliceconv.slices.equality import first_difference
from sliceconv.slices.index import Index, Range
from tests.reports.samples import different, every_verdict, markdown_tokens
from tests.support.command import FIXTURES, sliceconv


@pytest.mark.parametrize(("strict", "unknown"), [(False, "skipped"), (True, "failure")])
def test_junit_fails_what_the_command_fails(tmp_path, strict, unknown):
    write_diff_report(every_verdict(strict), tmp_path / "r.xml")
    suite = ElementTree.parse(tmp_path / "r.xml").find("testsuite")
    assert {case.get("name"): case[0].tag for case in suite.iter("testcase")} == {
        "boxes": "system-out",
        "crop": "failure",
        "gone": "failure",
        "new": "failure",
        "batch": "skipped",
        "moving": unknown,
    }
    assert "one function was not compared" in suite.findtext("system-out")


def test_markdown_has_a_row_for_each_slice_and_explains_each_failure(tmp_path):
    write_diff_report(every_verdict(), tmp_path / "r.md")
    tokens = markdown_tokens(tmp_path / "r.md")
    assert [token.type for token in tokens].count("tr_open") == 1 + 6
    causes = [token.content for token in tokens if token.type == "fence"]
    assert len(causes) == 3
    assert "left:  x[:, 1:4, ::-1]  (StridedSlice crop)\nright: x[:, :4, ::-1]" in causes[0]


def test_a_strip_shows_what_numpy_takes_and_where_the_sides_part():
    chance = random.Random(0)
    for _ in range(1000):
        size = chance.choice((1, 5, 16, 17, 60, 300))
        bounds = [None, *range(-size - 1, size + 2)]
        cuts = [(chance.choice(bounds), chance.choice(bounds), chance.choice((1, 1, 2, 7, -1, -3))) for _ in "lr"]
        taken = [np.arange(size)[slice(*cut)].tolist() for cut in cuts]
        if taken[0] == taken[1]:
            continue
        [strip] = strips(first_difference(*(Index((Range(*cut),)) for cut in cuts), (size,)))
        assert [position for column in strip.columns for position in column] == list(range(size))
        assert strip.differs
        assert len(strip.columns) < 24
        assert [cell.place for cell in strip.left] != [cell.place for cell in strip.right]
        for cells, own, other in ((strip.left, *taken), (strip.right, *taken[::-1])):
            for column, cell in zip(strip.columns, cells, strict=True):
                inside = set(column) & set(own)
                assert cell.takes == {0: "none", len(column): "all"}.get(len(inside), "some")
                assert cell.place == (own.index(column[0]) if inside and len(column) == 1 else None)
                assert not (cell.alone and inside & set(other))


def test_the_page_draws_what_each_side_picks(tmp_path, browser):
    write_diff_report(every_verdict(), tmp_path / "r.html")
    browser.open(tmp_path / "r.html")
    assert browser.each("h1") == ["3 of 6 slices differ"]
    assert browser.each(".strip", "e.dataset.axis") == ["1", "2"]
    assert browser.each("[data-axis='1'] .left td") == ["", "0", "1", "2", "", ""]
    assert browser.each("[data-axis='1'] .right td") == ["0", "1", "2", "3", "", ""]
    assert browser.each("[data-axis='2'] .left td") == ["2", "1", "0"]
    only_here, both, _, _, neither, _ = browser.each("[data-axis='1'] .right td", "getComputedStyle(e).background")
    assert len({only_here, both, neither}) == 3
    assert browser.each("tr:has(mark)", "[e.cells[0].innerText, e.querySelector('mark').innerText]") == [
        ["begin_mask", "0"],
        ["begin_mask", "1"],
    ]
    first = np.arange(36).reshape(2, 6, 3)[:, 1:4, ::-1].ravel()[:12]
    assert browser.each(".results dd")[0] == f"shape [2,3,3] with {', '.join(map(str, first))}, …"


@pytest.mark.parametrize(
    ("left", "right", "shape", "gives"),
    [
        ("x[3]", "x[3:4]", (None,), ["an error: it is invalid on this shape", "shape [0], which is empty"]),
        ("x[None]", "x[...]", (), ["shape [1] with 0", "shape [] with 0"]),
        ("x[None]", "x[:, None]", (0, 2), ["shape [1,0,2], which is empty", "shape [0,1,2], which is empty"]),
        ("x[-1:]", "x[:1]", (10**9,), ["shape [1] with 999999999", "shape [1] with 0"]),
    ],
)
def test_the_page_on_odd_inputs(tmp_path, browser, left, right, shape, gives):
    write_diff_report(Diff(left, right, (different(left, right, shape, name=""),)), tmp_path / "r.html")
    browser.open(tmp_path / "r.html")
    assert (browser.each(".name"), browser.each(".results dd")) == ([left], gives)


def test_the_command_writes_every_report(tmp_path, browser):
    reports = [f"--report={tmp_path}/r.{suffix}" for suffix in ("xml", "json", "md", "html")]
    done = sliceconv("diff", FIXTURES / "detector.pb", FIXTURES / "detector_off_by_one.onnx", "--json", *reports)
    assert done.returncode == 1, done.stderr
    printed = json.loads(done.stdout)
    assert json.loads((tmp_path / "r.json").read_text()) == printed
    [name] = (found["name"] for found in printed["slices"] if found["verdict"] == "different")
    assert [case.get("name") for case in ElementTree.parse(tmp_path / "r.xml").iterfind(".//failure/..")] == [name]
    assert f"### `{name}`: different" in (tmp_path / "r.md").read_text(encoding="utf-8")
    browser.open(tmp_path / "r.html")
    assert browser.each("[open] .name") == [name]
    assert browser.each(".strip .alone")
