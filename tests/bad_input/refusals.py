"""What every refusal looks like."""

import re


def arguments(command, model, folder):
    """For a command that reads `model`. A conversion changes the format, so that it reads all of the model."""
    other = "out.xml" if model.suffix.lower() == ".onnx" else "out.onnx"
    rest = {"convert": [folder / other], "normalize": [folder / f"out{model.suffix}"], "inspect": []}
    return [command, model, *rest.get(command, [model])]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def assert_refused(done, name, cause):
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert done.stderr.startswith("error: ") and done.stderr.count("\n") == 1 and len(done.stderr) < 700, done.stderr
    assert "internal error" not in done.stderr
    assert name in done.stderr and re.search(cause, done.stderr), done.stderr
