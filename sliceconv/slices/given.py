"""A slice as a user gives it: NumPy text or a dialect's object, typed, pasted or passed from Python."""

import ast
import json
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from types import EllipsisType
from typing import Any

from sliceconv.errors import SliceconvError
from sliceconv.slices import dialects, objects
from sliceconv.slices.index import Index
from sliceconv.slices.parsing import as_typed
from sliceconv.slices.shapes import Shape, parse_shape

SliceLike = str | Mapping[str, Any] | slice | int | EllipsisType | tuple[Any, ...] | None


@dataclass(frozen=True)
class Given:
    dialect: str | None
    fields: Mapping[str, Any]
    shape: Shape = None
    """The one that an earlier translation was made for. Its objects hold only there."""

    def index(self, shape: Shape, warn: objects.Warn = objects.ignore) -> Index:
        return objects.read(self.dialect, self.fields, self.shape if shape is None else shape, warn)


def parse_given(slice: SliceLike, dialect: str | None = None) -> Given:
    """Text may stand behind `DIALECT:`. An object may be all that `translate` gave, and not only one dialect's."""
    if not isinstance(slice, Mapping):
        dialect, slice = _without_prefix(as_typed(slice if isinstance(slice, str) else repr(slice)), dialect)
        if not slice.startswith("{"):
            if dialect not in (None, "numpy") and dialects.load(dialect).decode:
                fields = ", ".join(dialects.load(dialect).fields.kinds)
                raise SliceconvError(f"a slice in {dialect} is a JSON object with the fields {fields}")
            return Given(dialect or "numpy", {"index": slice})
    given = _object(slice)
    if not (keys := [name for name in dialects.NAMES if isinstance(given.get(name), dict)]):
        return Given(dialect, given)
    usable = (name for name in keys if dialects.load(name).decode and "error" not in given[name])
    if (dialect := dialect or next(usable, keys[0])) not in keys:
        raise SliceconvError(f"the object holds {', '.join(keys)}, but not {dialect}")
    if not isinstance(shape := given.get("shape"), list | str | None):
        raise SliceconvError("the object's shape must be a list of dims")
    return Given(dialect, given[dialect], parse_shape(shape))


def _without_prefix(text: str, dialect: str | None) -> tuple[str | None, str]:
    prefix, colon, rest = (part.strip() for part in text.partition(":"))
    if not colon or not (prefix in dialects.NAMES or (rest.startswith("{") and prefix[:1].isalpha())):
        return dialect, text
    if dialect not in (None, prefix):
        raise SliceconvError(f"the slice is marked {prefix}, but --from says {dialect}")
    return prefix, rest


def _object(slice: str | Mapping[str, Any]) -> dict[str, Any]:
    try:
        # A caller's mapping takes the same road, so that its tuples and arrays become lists.
        text = _as_json(slice) if isinstance(slice, str) else json.dumps(dict(slice), default=lambda a: a.tolist())
        if not isinstance(found := json.loads(text, object_pairs_hook=_without_repeats), dict):
            raise ValueError("more follows it")
        return found
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise SliceconvError(f"the slice is no valid JSON object: {error}") from None


def _as_json(text: str) -> str:
    """A dict as Python prints it, with single quotes, True or a last comma, is respelled. Nothing is evaluated."""
    with suppress(SyntaxError, ValueError, TypeError, MemoryError), warnings.catch_warnings(action="ignore"):
        tree = ast.parse(text, mode="eval")
        value = ast.literal_eval(tree)
        for node in ast.walk(tree):
            if isinstance(node, ast.Dict) and len(ast.literal_eval(node)) < len(node.keys):
                raise SliceconvError(_REPEATED)
        return json.dumps(value)
    return text


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(fields := dict(pairs)) < len(pairs):
        raise SliceconvError(_REPEATED)
    return fields


_REPEATED = "the object gives a field twice"
