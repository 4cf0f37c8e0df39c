"""sliceconv verify"""

from typing import TYPE_CHECKING, Any

import click

from sliceconv.cli import options, terminal

if TYPE_CHECKING:
    from sliceconv.operations.verify.result import Verification


@click.command("verify")
@click.argument("left", type=click.Path())
@click.argument("right", type=click.Path())
@options.inputs
@options.outputs
@options.signature
@options.layouts
@click.option(
    "--pair", "pairs", multiple=True, metavar="LEFT=RIGHT", help="Pair two inputs, or two outputs, by name. Repeatable."
)
@options.data
@options.seed
@options.rtol
@options.atol
@options.timeout
@terminal.json_option
def command(left: str, right: str, as_json: bool, **settings: Any) -> None:
    """Run two models in their own runtimes, and compare their outputs.

    LEFT is the reference. Exit 1 means that they differ, or that no value could be compared.
    """
    from sliceconv.operations.verify import verify

    with terminal.spinner():
        result = verify(left, right, **settings)
    for warning in result.warnings:
        terminal.warning(warning)
    if as_json:
        terminal.print_json(result.to_json())
    else:
        _show(result)
    click.get_current_context().exit(0 if result.passed else 1)


def _show(result: "Verification") -> None:
    from sliceconv.operations.verify.result import clues
    from sliceconv.slices.shapes import shape_text

    for trial in result.trials:
        if trial.outputs:
            terminal.line(f"On {trial}")
            terminal.table(
                [
                    (
                        one.name,
                        one.dtype + shape_text(one.shape),
                        one.verdict,
                        "" if one.max_error is None else f"largest error {one.max_error:.2g}",
                    )
                    for one in trial.outputs
                ]
            )
    terminal.line(f"{result.verdict}: {result.reason}", bold=True, fg="green" if result.passed else "red")
    for clue in clues(result):
        terminal.line(f"  {clue}")
