"""Write a model's files all or not at all."""

import os
import shutil
import signal
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sliceconv.errors import SliceconvError
from sliceconv.formats.detect import SAVED_MODEL_FILES

PREFIX = ".sliceconv-"


@contextmanager
def staged(target: Path, sources: Iterable[Path] = ()) -> Iterator[Path]:
    """Yield a path named like `target`, in a hidden folder beside it.

    If the block succeeds, all that it wrote in that folder moves into place together. None of it may replace one
    of `sources`, the files and folders that are being read.
    """
    target = Path(os.path.abspath(target))
    sources = list(sources)
    _check_spares(target, sources)
    made = [folder for folder in target.parents if not folder.exists()]
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=PREFIX, dir=target.parent) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            old.mkdir()
            yield new / target.name
            # The file that names the others comes last.
            written = sorted(new.iterdir(), key=lambda path: path.name == target.name)
            for path in written:
                _check_spares(target.with_name(path.name), sources)
                _check_replaceable(target.with_name(path.name), path)
            with _signals_held():
                _swap_in(written, target.parent, old)
    except OSError as error:
        raise SliceconvError(f"cannot write {target}: {error.strerror or error}") from error
    finally:
        for folder in made:
            with suppress(OSError):  # it holds the result, or someone else's
                folder.rmdir()


def _check_spares(place: Path, sources: list[Path]) -> None:
    for source in filter(Path.exists, sources):
        if place.exists() and (place.samefile(source) or source.resolve().is_relative_to(place.resolve())):
            raise SliceconvError(f"writing {place} would overwrite the source. Choose another target")


def _check_replaceable(place: Path, new: Path) -> None:
    if place.is_dir():
        is_saved_model = any((place / name).is_file() for name in SAVED_MODEL_FILES)
        if not new.is_dir() or (any(place.iterdir()) and not is_saved_model):
            raise SliceconvError(f"{place} is a folder that holds something else. Choose another target")
    elif place.exists() and (new.is_dir() or not place.is_file()):
        raise SliceconvError(f"{place} is in the way, and is no model of this format. Choose another target")


def _swap_in(written: list[Path], folder: Path, old: Path) -> None:
    undo: list[tuple[Path, Path]] = []
    try:
        for path in written:
            place = folder / path.name
            if place.is_file():
                shutil.copymode(place, path)
            # A lone file is replaced in one step; otherwise keep the old one until all are in.
            if os.path.lexists(place) and (len(written) > 1 or path.is_dir()):
                undo.append((place.rename(old / path.name), place))
            undo.append((path.replace(place), path))
    except OSError:
        for moved, home in reversed(undo):
            moved.rename(home)
        raise


@contextmanager
def _signals_held() -> Iterator[None]:
    """Ctrl-C between two renames would leave half a model."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
