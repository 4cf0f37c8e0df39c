"""Tell a model's format from its path, and name the files that only look like models."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from sliceconv.errors import SliceconvError, about
from sliceconv.formats.lookalikes import apparent_model, check_weights

Format = Literal["onnx", "openvino", "tf", "saved-model"]
FORMATS: tuple[Format, ...] = get_args(Format)
SUFFIXES: dict[str, Format] = {".onnx": "onnx", ".xml": "openvino", ".pb": "tf", ".pbtxt": "tf"}
SAVED_MODEL_FILES = ("saved_model.pb", "saved_model.pbtxt")

_NO_MODELS = {
    ".bin": "a .bin holds only weights, and there is no .xml of the same name beside it",
    **dict.fromkeys(
        (".ckpt", ".index", ".meta"), "it is part of a TensorFlow checkpoint. Give a SavedModel or a frozen graph"
    ),
}


@dataclass(frozen=True)
class Source:
    """A model on disk. `path` is the folder of a SavedModel, and the .xml of an IR."""

    path: Path
    format: Format


def identify(path: Path) -> Source:
    """The model that `path` is, or is a part of. Refuses what only looks like one; the caller names the path."""
    try:
        source = _identify_folder(path) if path.is_dir() else _identify_file(path)
        for file in weight_files(source):
            check_weights(file)
    except OSError as error:
        raise SliceconvError(f"it cannot be read: {error.strerror}") from error
    return source


def weight_files(source: Source) -> list[Path]:
    """The weights that lie beside a model by convention. An ONNX file names its own."""
    if source.format == "openvino":
        return _siblings(source.path, ".bin")
    return sorted(source.path.glob("variables/variables.*")) if source.format == "saved-model" else []


def _siblings(path: Path, suffix: str) -> list[Path]:
    return [other for spelt in (suffix, suffix.upper()) if (other := path.with_suffix(spelt)).is_file()][:1]


def _identify_folder(path: Path) -> Source:
    for name in SAVED_MODEL_FILES:
        if (path / name).is_file():
            with about(name):
                return _identify_file(path / name)
    if inner := min(path.glob(f"*/{SAVED_MODEL_FILES[0]}"), default=None):
        raise SliceconvError(f"this folder has no saved_model.pb, but {inner.parent} has. Give that folder")
    raise SliceconvError("this folder has no saved_model.pb. For a folder of models, use `sliceconv batch`")


def _identify_file(path: Path) -> Source:
    if not path.exists():
        raise SliceconvError(
            "it is a link to a file that is missing" if path.is_symlink() else "no such file or folder"
        )
    if not path.is_file():
        raise SliceconvError("it is a pipe or a device. Save the model to a file first")
    suffix = path.suffix.lower()
    if suffix == ".bin" and (graphs := _siblings(path, ".xml")):
        with about(graphs[0].name):
            return _identify_file(graphs[0])
    kind, fitting = apparent_model(path) or (None, suffix)
    if kind and fitting != suffix:
        raise SliceconvError(f"it seems to be {kind}. Rename it to end in {fitting}")
    if suffix not in SUFFIXES:
        raise SliceconvError(_NO_MODELS.get(suffix, f"a model is a SavedModel folder or ends in {', '.join(SUFFIXES)}"))
    if path.name in SAVED_MODEL_FILES and kind is None:  # frozen graphs get this name too
        return Source(path.parent, "saved-model")
    return Source(path, SUFFIXES[suffix])


def target_format(path: Path, to: str | None) -> Format:
    """The format that `--to` names, or else the one that the suffix does."""
    by_suffix = SUFFIXES.get(path.suffix.lower())
    if to is None and by_suffix is None:
        raise SliceconvError(f"{path}: give --to, or end the name in {', '.join(SUFFIXES)}")
    if path.name in SAVED_MODEL_FILES:
        raise SliceconvError(f"{path}: for a SavedModel, give its folder as the target, with --to saved-model")
    for known in FORMATS:
        if known == (to or by_suffix):
            if by_suffix not in (None, known) or (known == "openvino" and by_suffix is None):
                raise SliceconvError(f"{path}: this name does not fit the format {known}")
            return known
    raise SliceconvError(f"unknown format {to!r}; choose from {', '.join(FORMATS)}")
