"""The reports of a diff."""

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from sliceconv.reports.drawing import strips
from sliceconv.reports.markup import Case, block, code, document, junit_suite, page, table
from sliceconv.slices.difference import FIELDS, Explanation, masks
from sliceconv.slices.shapes import shape_text

if TYPE_CHECKING:
    from sliceconv.operations.diff.result import Compared, Diff, Finding

_RARE_FIELDS = ("ellipsis_mask", "new_axis_mask", "shrink_axis_mask")


def junit(result: "Diff") -> str:
    cases = [_case(result, finding) for finding in result.slices]
    return junit_suite("sliceconv.diff", cases, notes=[f"left: {result.left}", f"right: {result.right}", *result.notes])


def _case(result: "Diff", finding: "Finding") -> Case:
    if finding.verdict == "same":
        return Case(_label(finding), output=_explanation(finding))
    return Case(
        _label(finding), "failure" if result.fails(finding) else "skipped", finding.verdict, _explanation(finding)
    )


def markdown(result: "Diff") -> str:
    pieces = [f"## {'✅' if result.ok else '❌'} sliceconv diff: {result.summary}", ""]
    pieces += [f"- Left: {code(result.left)}", f"- Right: {code(result.right)}"]
    pieces += [*(f"- Note: {code(note)}" for note in result.notes), ""]
    for finding in filter(result.fails, result.slices):
        pieces.append(f"### {code(_label(finding))}: {finding.verdict}\n\n{block(_explanation(finding))}\n")
    rows = [
        (
            f"{'❌' if result.fails(finding) else '✅' if finding.verdict == 'same' else '❔'} {finding.verdict}",
            code(_label(finding)),
            *(", ".join(code(node.numpy) for node in side) for side in (finding.left, finding.right)),
            "" if result.fails(finding) else code(finding.reason),
        )
        for finding in _worst_first(result)
    ]
    if rows:
        pieces += table(("Verdict", "Slice", "Left", "Right", "Note"), rows)
    return document(pieces)


def html(result: "Diff") -> str:
    helpers = {"label": _label, "path": _path, "params": _params, "fields": _field_rows}
    return page(
        "diff.html", result=result, findings=_worst_first(result), strips=strips, shape_text=shape_text, **helpers
    )


def _worst_first(result: "Diff") -> list["Finding"]:
    return sorted(result.slices, key=lambda finding: (not result.fails(finding), finding.verdict == "same"))


def _label(finding: "Finding") -> str:
    """A slice that was given as text has no name."""
    first = (finding.left or finding.right)[0]
    return _path(first) or first.numpy


def _path(node: "Compared") -> str:
    return f"{node.name} in {node.scope}" if node.scope else node.name


def _params(node: "Compared") -> str:
    return ", ".join(f"{key}={json.dumps(value, ensure_ascii=False)}" for key, value in node.params.items())


def _explanation(finding: "Finding") -> str:
    lines = [finding.reason] if finding.reason else []
    for side, nodes in (("left: ", finding.left), ("right:", finding.right)):
        lines += [f"{side} {node.numpy}" + (f"  ({node.op} {_path(node)})" if node.name else "") for node in nodes]
    return "\n".join(lines)


def _field_rows(difference: Explanation, side: str) -> Iterator[tuple[str, Sequence[tuple[object, bool]]]]:
    """The entries, and then each field: its value on every entry, and whether that value is at fault."""
    both = {"left": masks(difference.left), "right": masks(difference.right)}
    faults = {(field.name if field.name in FIELDS else "entries", field.entry) for field in difference.fields}
    for name, values in both[side].items():
        if name not in _RARE_FIELDS or any((*both["left"][name], *both["right"][name])):
            yield name, [("" if value is None else value, (name, at) in faults) for at, value in enumerate(values)]
