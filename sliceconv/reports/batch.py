"""The reports of a batch."""

from typing import TYPE_CHECKING

from sliceconv.reports.markup import Case, block, code, document, junit_suite, page, table

if TYPE_CHECKING:
    from sliceconv.operations.batch.result import Batch, ModelResult

_MARKS = {"converted": "✅", "unchanged": "✅", "skipped": "⏭️", "failed": "❌", "interrupted": "⏹️"}
_UNFINISHED = {"skipped": "The settings skip it.", "interrupted": "The batch was stopped before this model was done."}


def junit(result: "Batch") -> str:
    return junit_suite(f"sliceconv.batch.{result.to}", list(map(_case, result.models)), result.seconds, result.warnings)


def _case(model: "ModelResult") -> Case:
    name, message = model.source.as_posix(), _UNFINISHED.get(model.status, model.explanation)
    if model.files:
        notes = [f"{model.status}: {model.target}", *(f"warning: {text}" for text in model.warnings)]
        return Case(name, output="\n".join(notes), seconds=model.seconds)
    if model.status == "skipped":
        return Case(name, "skipped", message=message)
    is_verdict = model.failure in ("refused", "mismatch")  # JUnit's errors are the tests that could not end
    return Case(name, "failure" if is_verdict else "error", model.outcome, message, model.log, model.seconds)


def markdown(result: "Batch") -> str:
    pieces = [f"## {_MARKS['converted' if result.ok else 'failed']} sliceconv: {result.summary}", ""]
    for model in result.failures:
        pieces.append(f"### {code(model.source)}: {model.outcome}\n\n{block(model.explanation)}\n")
    rows = [
        (
            f"{_MARKS[model.status]} {model.outcome}",
            code(model.source),
            code(model.target) if model.files else "",
            *(("yes" if model.verified else "no", str(model.slices), _size(model.size)) if model.files else [""] * 3),
            f"{model.seconds:.1f} s" if model.status in ("converted", "failed") else "",
        )
        for model in result.models
    ]
    if rows:
        pieces += table(("Result", "Model", "Output", "Verified", "Slices", "Size", "Time"), rows)
    warnings = [code(text) for text in result.warnings]
    warnings += [f"{code(model.source)}: {code(text)}" for model in result.models for text in model.warnings]
    if warnings:
        pieces += ["", "### Warnings", "", *(f"- {text}" for text in warnings)]
    return document(pieces)


def html(result: "Batch") -> str:
    order = ("failed", "interrupted")
    models = sorted(result.models, key=lambda model: model.status not in order)
    return page("batch.html", result=result, models=models, size=_size, unfinished=_UNFINISHED)


def _size(count: int) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count} B"
