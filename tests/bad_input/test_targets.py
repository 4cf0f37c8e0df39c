"""A write that cannot succeed loses nothing."""

import os
import resource
import subprocess

import pytest

from tests.bad_input.cases import copy, external, put
from tests.bad_input.refusals import assert_refused, contents
from tests.support.command import COMMAND, FIXTURES, sliceconv


def room_for(size):
    """To a writer, a limit on the size of files is a disk that fills up."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.parametrize(
    ("command", "source", "target", "room"),
    [
        ("convert", "detector.pb", "m.onnx", 1000),
        ("convert", "detector.onnx", "m.xml", 1000),
        ("convert", "detector.onnx", "m.xml", 5000),  # the .bin fits
        ("convert", "detector.onnx", "m.pb", 1000),
        ("normalize", "detector.xml", "m.xml", 5000),
    ],
)
def test_a_full_disk_leaves_the_old_target(command, source, target, room, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    for name in (target, "m.bin"):
        put(tmp_path / name, "old")
    before = contents(tmp_path)
    done = sliceconv(command, FIXTURES / source, tmp_path / target, preexec_fn=room_for(room))
    assert_refused(done, target, "cannot write")
    assert contents(tmp_path) == before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_results_that_cannot_be_printed_are_an_error():
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [COMMAND, "translate", "x[1:]"], stdout=full, stderr=subprocess.PIPE, text=True, check=False
        )
    assert (done.returncode, done.stderr) == (2, "error: No space left on device\n")


@pytest.mark.parametrize("command", ["convert", "normalize"])
@pytest.mark.parametrize("link", [None, os.link, os.symlink])
def test_the_source_is_no_target_under_any_name(command, link, tmp_path):
    source = copy("detector.onnx", tmp_path)
    if link:
        link(source, tmp_path / "other.onnx")
    before = contents(tmp_path)
    done = sliceconv(command, source, "other.onnx" if link else "./detector.onnx", cwd=tmp_path)
    assert_refused(done, source.name, "would overwrite the source")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("write", "target", "to"),
    [
        (lambda folder: copy("detector_saved_model", folder), "detector_saved_model", "saved-model"),
        (lambda folder: copy("detector_saved_model", folder), "detector_saved_model/variables/m.pb", "tf"),
        (lambda folder: copy("detector.xml", folder), "detector.XML", "openvino"),
        (external("w.data"), "inner/w.data", "onnx"),
    ],
)
def test_the_weights_of_the_source_are_no_target(write, target, to, tmp_path):
    source = write(tmp_path)
    before = contents(tmp_path)
    assert_refused(sliceconv("convert", source, tmp_path / target, "--to", to), source.name, "overwrite the source")
    assert contents(tmp_path) == before


def test_a_folder_of_other_things_is_not_replaced(tmp_path):
    put(tmp_path / "thesis.txt", "years of work")
    done = sliceconv("convert", FIXTURES / "hazard.xml", tmp_path, "--to", "saved-model")
    assert_refused(done, tmp_path.name, "a folder that holds something else")
    assert os.listdir(tmp_path) == ["thesis.txt"]
