"""Workers, seen from the parent. They are plain child processes: nothing is forked, and `__main__` is not imported."""

import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from sliceconv.operations.batch.result import Failure
from sliceconv.signals import STOP_SIGNALS

_START = "import sys; sys.path[:] = sys.argv[1:]; from sliceconv.operations.batch.worker import main; main()"
_LOG_BYTES = 4000


class Failed(Exception):
    def __init__(self, failure: Failure, message: str, log: str = "") -> None:
        super().__init__(message)
        self.failure, self.log = failure, log


class Stopped(Exception):
    """The batch is ending early."""


class Worker:
    """One process at a time: it starts on the first call, and again after it dies."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = self._timed_out = False

    def call(self, step: str, arguments: dict[str, Any], timeout: float | None = None) -> dict[str, Any]:
        if self._process is not None and self._process.poll() is not None:
            self.close()  # it died while idle, which is no fault of this model
        process = self._process or self._start()
        assert process.stdin and process.stdout
        if self._stopped:
            raise Stopped
        logged = self._log.stat().st_size
        with self._time_limit(timeout), suppress(BrokenPipeError):
            line = b""
            process.stdin.write(json.dumps([step, arguments]).encode() + b"\n")
            process.stdin.flush()
            line = process.stdout.readline()
        if self._timed_out or not line.endswith(b"\n"):
            self.close()
            if self._stopped:
                raise Stopped
            if self._timed_out:
                raise Failed("timeout", f"it took longer than {timeout:g} s. Raise --timeout")
            raise Failed("crash", _obituary(process.returncode), self._log_from(logged))
        reply = json.loads(line)
        if "failure" in reply:
            raise Failed(**reply)
        return reply["value"]

    def stop(self) -> None:
        """Safe in a signal handler, and from any thread."""
        self._stopped = True
        self._kill()

    def close(self) -> None:
        self._kill()
        process, self._process = self._process, None
        if process is not None:
            with suppress(BrokenPipeError), process:  # closes the pipes
                pass
            process.wait()

    @property
    def _log(self) -> Path:
        return self._scratch / "log"

    def _log_from(self, offset: int) -> str:
        with self._log.open("rb") as file:
            file.seek(offset)
            return file.read()[-_LOG_BYTES:].decode(errors="replace").strip()

    def _start(self) -> subprocess.Popen[bytes]:
        self._scratch.mkdir(exist_ok=True)
        with self._log.open("wb") as log:
            # In a session of its own it does not hear Ctrl-C, and one signal ends it with all its children.
            self._process = subprocess.Popen(
                [sys.executable, "-c", _START, *map(str, sys.path)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=os.environ | {"TMPDIR": str(self._scratch)},
                start_new_session=True,
            )
        return self._process

    def _kill(self) -> None:
        if (process := self._process) is None:
            return
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
        else:
            with suppress(ProcessLookupError, PermissionError):  # macOS says the latter of a group that has ended
                os.killpg(process.pid, signal.SIGKILL)

    @contextmanager
    def _time_limit(self, seconds: float | None) -> Iterator[None]:
        def expire() -> None:
            self._timed_out = True
            self._kill()

        self._timed_out = False
        timer = threading.Timer(min(seconds or threading.TIMEOUT_MAX, threading.TIMEOUT_MAX), expire)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()


def _obituary(code: int) -> str:
    if code >= 0:
        return f"its worker ended with exit code {code}"
    hint = ". It may have run out of memory: try fewer --jobs" if -code == signal.SIGKILL else ""
    name = next((known.name for known in signal.Signals if known == -code), f"signal {-code}")
    return f"its worker crashed with {name}{hint}"


class Pool:
    def __init__(self, size: int, scratch: Path) -> None:
        self.stopped = False
        self._workers = [Worker(scratch / str(number)) for number in range(size)]
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()  # the last one used has its imports
        for worker in self._workers:
            self._idle.put(worker)

    @contextmanager
    def borrow(self) -> Iterator[Worker]:
        if self.stopped:
            raise Stopped
        worker = self._idle.get()
        try:
            yield worker
        finally:
            self._idle.put(worker)

    def stop(self) -> None:
        self.stopped = True
        for worker in self._workers:
            worker.stop()

    def close(self) -> None:
        for worker in self._workers:
            worker.close()


@contextmanager
def open_pool(size: int) -> Iterator[Pool]:
    """Ctrl-C, SIGTERM and a hang-up stop the pool at once, and take their usual effect only after the block.

    The workers' temporary files lie in one folder, so that a killed one leaves none.
    """
    received: list[int] = []

    def defer(number: int, _: object) -> None:
        received.append(number)
        pool.stop()

    with ExitStack() as cleanup:  # undone from the bottom up
        cleanup.callback(lambda: signal.raise_signal(received[0]) if received else None)
        handlers = cleanup.enter_context(ExitStack())
        scratch = tempfile.TemporaryDirectory(prefix="sliceconv-batch-", ignore_cleanup_errors=True)
        pool = Pool(size, Path(cleanup.enter_context(scratch)))
        cleanup.callback(pool.close)
        for number in STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ():
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                handlers.callback(signal.signal, number, signal.signal(number, defer))
        yield pool
