"""Tell a model's format from its path, and name the files that only look like models."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from sliceconv.errors import SliceconvError

Format = Literal["onnx", "openvino", "tf", "saved-model"]
FORMATS: tuple[Format, ...] = get_args(Format)
SUFFIXES: dict[str, Format] = {".onnx": "onnx", ".xml": "openvino", ".pb": "tf", ".pbtxt": "tf"}
SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")


@dataclass(frozen=True)
class Source:
    """A model on disk. `path` is the folder of a SavedModel, and the .xml of an IR."""

    path: Path
    format: Format


def identify(path: Path) -> Source:
    if not path.exists():
        raise SliceconvError("no such file or folder")
    if path.is_dir():
        if not any((path / name).is_file() for name in SAVED_MODEL_FILES):
            raise SliceconvError("this folder has no saved_model.pb. For a folder of models, use `sliceconv batch`")
        return Source(path, "saved-model")
    if path.name in SAVED_MODEL_FILES:
        return Source(path.parent, "saved-model")
    if (found := SUFFIXES.get(path.suffix.lower())) is None:
        raise SliceconvError(f"a model is a SavedModel folder or ends in {', '.join(SUFFIXES)}")
    return Source(path, found)


def target_format(path: Path, to: str | None) -> Format:
    """The format that `--to` names, or else the one that the suffix does."""
    by_suffix = SUFFIXES.get(path.suffix.lower())
    if to is None and by_suffix is None:
        raise SliceconvError(f"{path}: give --to, or end the name in {', '.join(SUFFIXES)}")
    for known in FORMATS:
        if known == (to or by_suffix):
            if by_suffix not in (None, known) or (known == "openvino" and by_suffix is None):
                raise SliceconvError(f"{path}: this name does not fit the format {known}")
            return known
    raise SliceconvError(f"unknown format {to!r}; choose from {', '.join(FORMATS)}")
