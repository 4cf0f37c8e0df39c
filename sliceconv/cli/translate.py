"""sliceconv translate"""

import re
import sys

import click

from sliceconv.cli import terminal
from sliceconv.slices.dialects import NAMES


class TakesNegativeSlices(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Behind a space, `-1:` is no option to click, and every value here may start with one.
        return super().parse_args(ctx, [f" {arg}" if re.match(r"-[\s\d(]", arg) else arg for arg in args])


@click.command("translate", cls=TakesNegativeSlices, epilog=f"\b\nDialects: {', '.join(NAMES)}")
@click.argument("slice")
@click.option(
    "--from", "dialect", type=click.Choice(NAMES), metavar="DIALECT", help="Needed where the fields fit several."
)
@click.option("--to", type=click.Choice(NAMES), metavar="DIALECT", multiple=True, help="Repeatable.  [default: all]")
@click.option("--shape", metavar="DIMS", help="The input's shape: sizes, names, ranges or ?, as in N,1..8,3.")
@click.option("--stream-axis", type=int, metavar="N", help="The axis that streams: prune adds its delay.")
@click.option("--gradient", is_flag=True, help="Give the backward op instead.")
@click.option("--bounds-as-inputs", is_flag=True, help="Write nd4j's form with five arguments.")
@terminal.json_option
def command(
    slice: str,
    dialect: str | None,
    to: tuple[str, ...],
    shape: str | None,
    stream_axis: int | None,
    gradient: bool,
    bounds_as_inputs: bool,
    as_json: bool,
) -> None:
    """Write one slice in other dialects.

    SLICE is NumPy text, such as 'x[..., 1:-1:2, None]', or a JSON object in a dialect's own field names, or - to read
    either from standard input. Exit 2 if a dialect that --to names cannot say it.
    """
    from sliceconv.operations.translate import translate
    from sliceconv.slices.objects import lines
    from sliceconv.slices.shapes import shape_text

    result = translate(
        sys.stdin.buffer.read().decode(errors="replace") if slice == "-" else slice,
        dialect=dialect,
        to=to,
        shape=shape,
        stream_axis=stream_axis,
        gradient=gradient,
        bounds_as_inputs=bounds_as_inputs,
    )
    for warning in result.warnings:
        terminal.warning(warning)
    if as_json:
        terminal.print_json(result.to_json())
        return
    shown = {
        name: [f"cannot: {written['error']}"] if "error" in written else lines(name, written)
        for name, written in result.dialects.items()
    }
    ends = [result.output_shape, result.shape] if gradient else [result.shape, result.output_shape]
    shapes = [] if result.shape is None else [" -> ".join(map(shape_text, ends))]
    if len(shown) == 1:
        # No label, and the shapes as a comment, so that `--to nnef > graph.nnef` is a file for tract.
        for text in [*shown[to[0]], *(f"# {text}" for text in shapes)]:
            terminal.line(text)
    else:
        rows = ({"shape": shapes} | shown).items()
        terminal.table([("" if at else name, text) for name, texts in rows for at, text in enumerate(texts)], indent="")
