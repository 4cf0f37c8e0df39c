"""sliceconv normalize"""

import click

from sliceconv.cli import terminal


@click.command("normalize")
@click.argument("source", type=click.Path(readable=False))
@click.argument("target", type=click.Path(readable=False))
@terminal.json_option
def command(source: str, target: str, as_json: bool) -> None:
    """Rewrite every slice to its safe normal form.

    TARGET has the format of SOURCE, and nothing else in the model changes.
    """
    from sliceconv.operations.normalize import normalize

    result = normalize(source, target)
    for warning in result.warnings:
        terminal.warning(warning)
    if as_json:
        terminal.print_json(result.to_json())
        return
    for rewrite in result.rewritten:
        if rewrite.repaired:
            terminal.line(f"repaired  {rewrite.name}  {rewrite.numpy}  ({', '.join(rewrite.repaired)})")
    terminal.line(f"Wrote {result.target}: {len(result.rewritten)} of {result.slices} slices rewritten")
