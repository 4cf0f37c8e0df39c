"""Time whole processes. This one imports nothing large, since a child's peak memory starts at its parent's."""

import hashlib
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]


def program(name: str) -> Path:
    return Path(sys.executable).with_name(name)


def helper(module: str, *arguments: object) -> str:
    """Run a module of this package in a process of its own, and give what it prints."""
    return measure([sys.executable, "-m", f"benchmarks.{module}", *arguments])[2]


def measure(command: Sequence[object]) -> tuple[float, float, str]:
    """Seconds, peak MB, and stdout."""
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        child = subprocess.Popen([str(part) for part in command], stdout=out, stderr=errors, cwd=ROOT)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        errors.seek(0)
        if child.returncode:
            sys.exit(f"exit {child.returncode} from {child.args}:\n{out.read()[-2000:]}{errors.read()[-2000:]}")
        return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6, out.read()


@dataclass(frozen=True)
class Job:
    command: Sequence[object]
    is_right: Callable[[str], bool]
    """Takes stdout, and may look at the files that the command wrote."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


@dataclass(frozen=True)
class Bench:
    folder: Path
    runs: int

    @property
    def out(self) -> Path:
        """Emptied before each run."""
        return self.folder / "out"

    def model(self, name: str) -> Path:
        path = self.folder / "models" / name
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            helper("models", path)
        return path

    def costs(self, *jobs: Job) -> list[Cost]:
        """Medians. The jobs take turns, after one round that only fills the caches."""
        samples: list[list[tuple[float, float]]] = [[] for _ in jobs]
        checked = set()
        for _ in range(self.runs + 1):
            for at, job in enumerate(jobs):
                shutil.rmtree(self.out, ignore_errors=True)
                self.out.mkdir()
                seconds, megabytes, printed = measure(job.command)
                if (result := (at, self._written() or printed)) not in checked and not job.is_right(printed):
                    sys.exit(f"a wrong result from {job.command}")
                checked.add(result)
                samples[at].append((seconds, megabytes))
        return [Cost(*map(statistics.median, zip(*own[1:], strict=True))) for own in samples]

    def _written(self) -> tuple[bytes, ...]:
        digests = []
        for path in sorted(filter(Path.is_file, self.out.rglob("*"))):
            with path.open("rb") as file:
                digests.append(hashlib.file_digest(file, "sha1").digest())
        return tuple(digests)


def agree(*paths: Path) -> bool:
    """Whether each target gives its source's outputs. `paths` holds a source, its target, a source, and so on."""
    return helper("check", *paths).strip() == "same"


def header(*titles: str) -> None:
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
