"""What holds for both commands: a name stays text, and a page stands alone and can be read on any screen."""

import json
from xml.etree import ElementTree

import pytest

from sliceconv.reports import write_batch_report, write_diff_report
from tests.reports.samples import SHOWN, batch_named, diff_named, every_outcome, every_verdict, markdown_tokens

UNFOLD = "document.querySelectorAll('details').forEach(e => e.open = true)"
# WCAG's ratio of a text's colour to all the backgrounds behind it, painted in order.
CONTRAST = """(() => {
    const pen = new OffscreenCanvas(1, 1).getContext('2d'), layers = [];
    for (let box = e; box; box = box.parentElement) layers.unshift(getComputedStyle(box).backgroundColor);
    const paint = color => {
        pen.fillStyle = color;
        pen.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map(v => ((v / 255 + .055) / 1.055) ** 2.4);
        return .2126 * r + .7152 * g + .0722 * b + .05;
    };
    const ratio = layers.map(paint).pop() / paint(getComputedStyle(e).color);
    return [Math.max(ratio, 1 / ratio), e.outerHTML];
})()"""


@pytest.fixture(params=[(write_batch_report, batch_named), (write_diff_report, diff_named)], ids=["batch", "diff"])
def report(request, tmp_path):
    write, result_named = request.param

    def written(suffix, name):
        write(result_named(name), path := tmp_path / f"r{len(list(tmp_path.iterdir()))}.{suffix}")
        return path

    return written


def assert_only_the_name_changes(parse, report, suffix):
    """`parse` gives a file's structure and texts. A hostile name must do to them just what a plain one does."""
    plain = parse(report(suffix, "PLAIN"))
    assert sum("PLAIN" in part for part in plain) > 3
    for name, shown in SHOWN.items():
        assert parse(report(suffix, name)) == [part.replace("PLAIN", shown) for part in plain]


def test_names_in_junit(report):
    def parse(path):
        elements = ElementTree.parse(path).iter()
        return [part for element in elements for part in (element.tag, *element.attrib.values(), element.text or "")]

    assert_only_the_name_changes(parse, report, "xml")


def test_names_in_markdown(report):
    def parse(path):
        return [part for token in markdown_tokens(path) for part in (token.type, token.content)]

    assert_only_the_name_changes(parse, report, "md")


def test_names_in_a_page(report, browser):
    def parse(path):
        browser.open(path)
        assert (browser.requests, browser.complaints) == ([path.as_uri()], [])
        browser.evaluate(UNFOLD)
        texts = browser.each("body *:not(:has(*), .params *)", "e.textContent")
        return [browser.evaluate("document.title"), *browser.each("*", "e.tagName"), *texts]

    assert_only_the_name_changes(parse, report, "html")


def test_names_in_json_are_exact(report):
    for name in SHOWN:
        written = json.loads(report("json", name).read_text(encoding="ascii"))
        assert (written.get("models") or written["slices"])[0]["name"] == name


def test_a_long_name_does_not_widen_the_page(report, browser):
    path = report("html", "layer_" * 40)
    for width in (320, 700, 1400):
        browser.open(path, width)
        browser.evaluate(UNFOLD)
        assert browser.evaluate("document.documentElement.scrollWidth") == width
        assert max(browser.each(".item", "e.scrollWidth - e.clientWidth")) == 0


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize(("write", "sample"), [(write_batch_report, every_outcome), (write_diff_report, every_verdict)])
def test_all_text_stands_out(tmp_path, browser, scheme, write, sample):
    write(sample(), tmp_path / "r.html")
    browser.open(tmp_path / "r.html", scheme=scheme)
    browser.evaluate(UNFOLD)
    ratio, element = min(browser.each("body *:not(:has(*), :empty)", CONTRAST))
    assert ratio >= 4.5, element
