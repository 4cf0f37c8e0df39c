"""Run the installed command."""

import subprocess
import sys
from pathlib import Path

COMMAND = Path(sys.executable).with_name("sliceconv")
FIXTURES = Path(__file__).parents[2] / "fixtures"


def sliceconv(*arguments, **options):
    return subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True, check=False, **options)
