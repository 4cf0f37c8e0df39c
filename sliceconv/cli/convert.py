"""sliceconv convert"""

from typing import Any

import click

from sliceconv.cli import options, terminal


@click.command("convert")
@click.argument("source", type=click.Path())
@click.argument("target", type=click.Path())
@options.to
@options.inputs
@options.outputs
@options.signature
@options.layouts
@options.opset
@options.fp16
@options.verify
@options.data
@options.seed
@options.rtol
@options.atol
@options.timeout
@terminal.json_option
def command(source: str, target: str, as_json: bool, **settings: Any) -> None:
    """Convert a model to another format.

    SOURCE is a .pb, .pbtxt, .onnx or .xml file, or a SavedModel folder. TARGET is written whole or not at all.
    """
    from sliceconv.operations.convert import convert
    from sliceconv.operations.verify.result import VerificationFailed
    from sliceconv.slices.shapes import shape_text

    try:
        with terminal.spinner():
            result = convert(source, target, **settings)
    except VerificationFailed as failure:
        terminal.error(str(failure))
        if as_json:
            terminal.print_json({"version": 1, "error": str(failure), "verification": failure.result.to_json()})
        click.get_current_context().exit(1)
    for warning in result.warnings:
        terminal.warning(warning)
    if as_json:
        terminal.print_json(result.to_json())
        return
    terminal.line(f"Wrote {target} ({result.source_format} -> {result.target_format})", bold=True)
    ends = (("input", result.inputs, result.input_types), ("output", result.outputs, result.output_types))
    rows = [
        (
            side,
            old if old == new else f"{old} -> {new}",
            types[old].dtype + shape_text(types[old].shape) if types else "",
        )
        for side, names, types in ends
        for old, new in names.items()
    ]
    terminal.table([*rows, ("slices", str(result.slices), "")])
    if result.verification:
        terminal.line(f"Verified: {result.verification.reason}", fg="green")
