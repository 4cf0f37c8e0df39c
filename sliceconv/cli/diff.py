"""sliceconv diff"""

from typing import TYPE_CHECKING

import click

from sliceconv.cli import options, terminal
from sliceconv.cli.translate import TakesNegativeSlices

if TYPE_CHECKING:
    from sliceconv.operations.diff.result import Finding
    from sliceconv.slices.difference import Explanation

_COLOURS = {"same": "green", "folded": "blue", "unknown": "yellow"}


@click.command("diff", cls=TakesNegativeSlices)
@click.argument("left", type=click.Path(readable=False))
@click.argument("right", type=click.Path(readable=False))
@click.option("--slices", is_flag=True, help="LEFT and RIGHT are single slices, each behind an optional DIALECT:.")
@click.option("--shape", metavar="DIMS", help="With --slices, the input's shape, as in N,1..8,3.")
@options.inputs
@options.outputs
@options.signature
@click.option("--strict", is_flag=True, help="Fail on unknown too.")
@click.option("--all", "show_all", is_flag=True, help="List the same and folded slices too.")
@click.option(
    "--report", "reports", multiple=True, type=click.Path(), metavar="FILE", help="Write .xml, .json, .md or .html."
)
@terminal.json_option
def command(
    left: str,
    right: str,
    slices: bool,
    shape: str | None,
    inputs: tuple[str, ...],
    outputs: tuple[str, ...],
    signature: str | None,
    strict: bool,
    show_all: bool,
    reports: tuple[str, ...],
    as_json: bool,
) -> None:
    """Compare the slices of two models by what they mean.

    LEFT and RIGHT are models in any formats, or snapshots from `inspect --json`. Exit 1 if a slice is different,
    missing or added.
    """
    from sliceconv import reports as reporting
    from sliceconv.operations.diff import diff

    for path in reports:
        reporting.check_report(path)
    result = diff(
        left, right, slices=slices, shape=shape, inputs=inputs, outputs=outputs, signature=signature, strict=strict
    )
    for path in reports:
        reporting.write_diff_report(result, path)
    for note in result.notes:
        terminal.warning(note)
    if as_json:
        terminal.print_json(result.to_json())
    else:
        for finding in result.slices:
            if show_all or slices or finding.verdict not in ("same", "folded"):
                _show(finding)
        if not slices:
            terminal.line(result.summary, bold=True)
    click.get_current_context().exit(0 if result.ok else 1)


def _show(finding: "Finding") -> None:
    from sliceconv.slices.shapes import shape_text

    on = "" if finding.shape is None else f"on {shape_text(finding.shape)}"
    title = "  ".join(filter(None, (finding.verdict, finding.name, on)))
    terminal.line(title, fg=_COLOURS.get(finding.verdict, "red"), bold=True)
    sides = {"left": finding.left, "right": finding.right}
    terminal.table([(side, n.numpy, n.op, n.name, n.scope) for side, nodes in sides.items() for n in nodes])
    if finding.difference:
        _show_difference(finding.difference)
    if finding.reason:
        terminal.line(f"  {finding.reason}")
    terminal.line()


def _show_difference(difference: "Explanation") -> None:
    from sliceconv.slices.difference import masks

    def cells(name: str, values: list[int | str | None]) -> list[str]:
        marked = {field.entry for field in difference.fields if field.name == name}
        return [("-" if value is None else str(value)) + "*" * (at in marked) for at, value in enumerate(values)]

    left, right = masks(difference.left), masks(difference.right)
    rows = [[name, *cells(name, left[name]), "|", *cells(name, right[name])] for name in left]
    terminal.line()
    terminal.table(rows, indent="    ")
    terminal.line()
    if (example := difference.counterexample) is not None:
        for side, picked in (("left", example.left), ("right", example.right)):
            if picked is not None:
                more = ", ..." if picked.count > len(picked.elements) else ""
                terminal.line(f"  {side + ' picks':11}  [{', '.join(map(str, picked.elements))}{more}] of arange")
