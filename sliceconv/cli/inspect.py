"""sliceconv inspect"""

from typing import TYPE_CHECKING

import click

from sliceconv.cli import terminal
from sliceconv.slices.dialects import NAMES

if TYPE_CHECKING:
    from sliceconv.operations.inspect.result import SliceNode


@click.command("inspect", epilog=f"\b\nDialects: {', '.join(NAMES)}")
@click.argument("model", type=click.Path(readable=False))
@click.option(
    "--dialect", "dialects", type=click.Choice(NAMES), metavar="DIALECT", multiple=True, help="Show each in it too."
)
@click.option("--check", is_flag=True, help="List only the slices with a hazard, and exit 1 if there is one.")
@terminal.json_option
def command(model: str, dialects: tuple[str, ...], check: bool, as_json: bool) -> None:
    """List every slice of a model, and flag those that a runtime gets wrong.

    --json prints a snapshot that `diff` takes in place of the model.
    """
    from sliceconv.operations.inspect import inspect

    result = inspect(model, dialects=dialects)
    for warning in result.warnings:
        terminal.warning(warning)
    if as_json:
        terminal.print_json(result.to_json())
    else:
        for node in result.slices:
            if node.hazards or not check:
                _show(node)
        terminal.line(result.summary, bold=True)
    click.get_current_context().exit(1 if check and not result.ok else 0)


def _show(node: "SliceNode") -> None:
    from sliceconv.slices.objects import lines
    from sliceconv.slices.shapes import shape_text

    terminal.line(f"{node.name}  ({node.op}{f' in {node.scope}' if node.scope else ''})", bold=True)
    shapes = "" if node.shape is None else f"  {shape_text(node.shape)} -> {shape_text(node.output_shape)}"
    rows = [("numpy", node.numpy + shapes), ("raw", " ".join(f"{key}={value}" for key, value in node.params.items()))]
    rows += [("where", f"{value} = {origin}") for value, origin in node.origins.items()]
    for name, written in node.dialects.items():
        texts = [f"cannot: {written['error']}"] if "error" in written else lines(name, written)
        rows += [("" if at else name, text) for at, text in enumerate(texts)]
    for hazard in node.hazards:
        rows += [("hazard", f"{hazard.code}: {hazard.problem}"), ("remedy", hazard.remedy)]
    terminal.table(rows)
