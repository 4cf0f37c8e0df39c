"""Convert many models."""

import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from sliceconv.errors import SliceconvError
from sliceconv.operations.batch import discovery, plan, records, settings
from sliceconv.operations.batch.pool import open_pool
from sliceconv.operations.batch.result import Batch, Progress
from sliceconv.operations.batch.runner import Runner
from sliceconv.reports import check_report, write_batch_report

AnyPath = str | os.PathLike[str]

_MAX_DEFAULT_JOBS = 8  # each worker holds a model in memory


def batch(
    sources: AnyPath | Iterable[AnyPath] = (),
    *,
    to: str | None = None,
    out_dir: AnyPath | None = None,
    inputs: Iterable[str] = (),
    outputs: Iterable[str] = (),
    signature: str | None = None,
    layouts: Iterable[str] = (),
    opset: int | None = None,
    fp16: bool | None = None,
    verify: bool | None = None,
    data: AnyPath | None = None,
    seed: int | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    timeout: float | None = None,
    jobs: int | None = None,
    shard: str | None = None,
    force: bool = False,
    reports: AnyPath | Iterable[AnyPath] = (),
    config: AnyPath | bool = True,
    on_progress: Callable[[Progress], None] | None = None,
) -> Batch:
    """Convert the models in `sources`, which are files, folders and globs, into a mirror of their tree in `out_dir`.

    The keywords take what the command's flags do. What is not given comes from `config`: a file of settings, the
    nearest one (True) or none (False). A model that fails is a row of the result. `SliceconvError` is raised only
    for what keeps the batch from starting, or a report from being written.
    """
    started = time.monotonic()
    file = settings.load(config)
    flags = settings.checked_flags(
        {"sources": _texts(sources), "to": to, "out-dir": _text(out_dir), "jobs": jobs, "reports": _texts(reports)}
        | {"inputs": _texts(inputs), "outputs": _texts(outputs), "signature": signature, "layouts": _texts(layouts)}
        | {"opset": opset, "fp16": fp16, "timeout": timeout}
        | {"verify": verify, "data": _text(data), "seed": seed, "rtol": rtol, "atol": atol}
    )
    values = file.values | flags
    for key, flag in {"sources": "a SOURCE", "to": "--to", "out-dir": "--out-dir"}.items():
        if not values.get(key):
            raise SliceconvError(f"give {flag}, or set `{key}` in sliceconv.toml or in [tool.sliceconv]")
    index, count = (1, 1) if shard is None else plan.parse_shard(shard)
    folder, report_paths = Path(values["out-dir"]), list(dict.fromkeys(map(Path, values.get("reports", ()))))
    for path in report_paths:
        check_report(path)

    earlier = records.load_all(folder, force)
    written = {discovery.place(folder / name) for old in earlier.values() for name in (old.target, *old.outputs)}
    tasks = plan.plan(discovery.discover(values["sources"], folder, written), values["to"], folder, file, flags)
    plan.check_collisions(tasks, report_paths, written)
    tasks = plan.shard_of(tasks, index, count)
    _make_out_dir(folder)

    workers = max(1, min(values.get("jobs") or _default_jobs(), len(tasks)))
    with open_pool(workers) as pool:
        models = Runner(pool, folder, earlier, force).run_all(tasks, workers, on_progress or (lambda _: None))
        label, seconds = None if shard is None else f"{index}/{count}", round(time.monotonic() - started, 3)
        result = Batch(values["to"], folder, models, label, file.path, seconds, plan.unmatched_tables(file))
        for path in report_paths:
            write_batch_report(result, path)
    return result


def _text(path: AnyPath | None) -> str | None:
    return None if path is None else os.fspath(path)


def _texts(given: AnyPath | Iterable[AnyPath]) -> list[str]:
    return [os.fspath(given)] if isinstance(given, str | os.PathLike) else [os.fspath(path) for path in given]


def _make_out_dir(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "a file is in the way" if isinstance(error, FileExistsError | NotADirectoryError) else error.strerror
        raise SliceconvError(f"cannot make the folder {folder}: {cause}. Choose another --out-dir") from error


def _default_jobs() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MAX_DEFAULT_JOBS)
