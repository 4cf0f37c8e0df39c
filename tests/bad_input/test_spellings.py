"""A model as users really name and save it gives what the clean one does."""

import codecs
import json
import shutil

import pytest

from sliceconv import convert, inspect
from tests.bad_input.cases import changed, copy
from tests.support.command import FIXTURES, sliceconv


def from_windows(text):
    return codecs.BOM_UTF8 + text.replace(b"\n", b"\r\n")


def in_capitals(name):
    def write(folder):
        copy(name, folder)
        renamed = [path.rename(path.with_suffix(path.suffix.upper())) for path in sorted(folder.iterdir())]
        return renamed[-1]

    return write


SPELLINGS = {
    "capital onnx": ("detector.onnx", in_capitals("detector.onnx")),
    "capital ir": ("detector.xml", in_capitals("detector.xml")),
    "capital pbtxt": ("slices.pbtxt", in_capitals("slices.pbtxt")),
    "bin for xml": ("detector.xml", lambda folder: copy("detector.xml", folder).with_suffix(".bin")),
    "file for folder": ("detector_saved_model", lambda folder: copy("detector_saved_model", folder) / "saved_model.pb"),
    "frozen saved_model.pb": (
        "detector.pb",
        lambda folder: shutil.copy(FIXTURES / "detector.pb", folder / "saved_model.pb"),
    ),
    "windows pbtxt": ("slices.pbtxt", changed("slices.pbtxt", from_windows)),
    "windows xml": ("detector.xml", changed("detector.xml", from_windows)),
}


@pytest.fixture
def folder(tmp_path):
    (path := tmp_path / "mes modèles [v2] 模型").mkdir()
    return path


@pytest.mark.parametrize("name", SPELLINGS)
def test_it_converts_to_the_same_bytes(name, folder, tmp_path):
    clean, write = SPELLINGS[name]
    model = write(folder)
    done = sliceconv("convert", model, folder / "résultat 1.ONNX", "--opset", "17", "--json")
    assert done.returncode == 0, done.stderr
    expected = convert(FIXTURES / clean, tmp_path / "clean.onnx", opset=17)
    assert json.loads(done.stdout)["outputs"] == expected.outputs
    assert (folder / "résultat 1.ONNX").read_bytes() == expected.target.read_bytes()
    assert inspect(model).to_json()["slices"] == inspect(FIXTURES / clean).to_json()["slices"]


@pytest.mark.parametrize(("left", "right"), [("capital ir", "file for folder"), ("windows xml", "capital onnx")])
def test_the_runtimes_load_it(left, right, folder):
    (folder / "a").mkdir()
    (folder / "b").mkdir()
    done = sliceconv("verify", SPELLINGS[left][1](folder / "a"), SPELLINGS[right][1](folder / "b"))
    assert done.returncode == 0, done.stderr
