import os
import subprocess
import sys
import zipfile

from hatchling.builders.wheel import WheelBuilder

import sliceconv
from tests.support.command import FIXTURES

ROOT = FIXTURES.parent

WITHOUT_TENSORFLOW_OR_NETWORK = """
import sys
sys.modules["tensorflow"] = None
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "subprocess.Popen"):
        print("FORBIDDEN", event, arguments)
sys.addaudithook(refuse)
import sliceconv
for source, target in zip(sys.argv[1:], ["a.onnx", "b.xml", "c.pb"]):
    sliceconv.convert(source, target)
print(sliceconv.__file__)
"""


def test_the_wheel_converts_outside_the_checkout_without_tensorflow_or_a_network(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
        packed = {name for name in archive.namelist() if name.startswith("sliceconv/")}
    sources = (path for path in (ROOT / "sliceconv").rglob("*") if path.is_file() and path.suffix != ".pyc")
    assert packed == {path.relative_to(ROOT).as_posix() for path in sources}

    models = [FIXTURES / name for name in ("detector_saved_model", "detector.pb", "detector.xml")]
    environment = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_TENSORFLOW_OR_NETWORK, *models],
        cwd=tmp_path,
        env=environment | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout.strip() == str(tmp_path / "site" / "sliceconv" / "__init__.py"), done.stderr
    assert all((tmp_path / name).stat().st_size for name in ("a.onnx", "b.xml", "b.bin", "c.pb"))


def test_the_shim_runs_the_command():
    done = subprocess.run([sys.executable, ROOT / "cli.py", "--version"], capture_output=True, text=True, check=True)
    assert sliceconv.__version__ in done.stdout


def test_every_public_name_is_there():
    assert all(getattr(sliceconv, name) for name in sliceconv.__all__)
