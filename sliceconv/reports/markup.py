"""Each format's way to keep a name as text, whatever characters it has."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from sliceconv.printable import printable
from sliceconv.version import __version__

MAX_MARKDOWN_BYTES = 1_000_000
"""GitHub drops a job summary of more than 1 MiB."""


def lines(text: str) -> str:
    """Control characters are spelled out, apart from line ends."""
    return "\n".join(map(printable, text.split("\n")))


@dataclass(frozen=True)
class Case:
    """A JUnit test case. It has passed if it has no `result`."""

    name: str
    result: Literal["failure", "error", "skipped"] | None = None
    kind: str = ""
    message: str = ""
    output: str = ""
    seconds: float = 0.0


def junit_suite(name: str, cases: Sequence[Case], seconds: float = 0.0, notes: Sequence[str] = ()) -> str:
    results = [case.result for case in cases]
    counts = {"failures": results.count("failure"), "errors": results.count("error"), "tests": len(cases)}
    totals = {key: str(count) for key, count in counts.items()} | {"time": f"{seconds:.3f}"}
    root = Element("testsuites", totals, name="sliceconv")
    suite = SubElement(root, "testsuite", totals, name=printable(name), skipped=str(results.count("skipped")))
    SubElement(SubElement(suite, "properties"), "property", name="sliceconv", value=__version__)
    for case in cases:
        names = {"classname": printable(name), "name": printable(case.name)}
        element = SubElement(suite, "testcase", names, time=f"{case.seconds:.3f}")
        if case.result is not None:
            message = lines(case.message)
            kind = {} if case.result == "skipped" else {"type": case.kind}
            SubElement(element, case.result, kind, message=message.partition("\n")[0]).text = message
        if case.output:
            SubElement(element, "system-out").text = lines(case.output)
    if notes:
        SubElement(suite, "system-out").text = "\n".join(map(printable, notes))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def code(text: object) -> str:
    """A Markdown code span. Escaping would not do: GitHub still links addresses and @names in plain text."""
    shown = printable(str(text))
    ticks, pad = _fence(shown, 1), " " if re.search(r"^[` ]|[` ]$", shown) else ""
    return f"{ticks}{pad}{shown}{pad}{ticks}" if shown else ""


def block(text: str) -> str:
    shown = lines(text)
    return f"{_fence(shown, 3)}text\n{shown}\n{_fence(shown, 3)}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    """A piece for `document` from each row. The cells are Markdown already."""
    return ["| " + " | ".join(c.replace("|", r"\|") for c in row) + " |" for row in (head, ["---"] * len(head), *rows)]


def document(pieces: Iterable[str]) -> str:
    """Markdown from pieces that each start a line. It is cut between two of them if it grows too long."""
    kept, size = [], 0
    for piece in pieces:
        if (size := size + len(piece.encode()) + 1) > MAX_MARKDOWN_BYTES:
            kept.append("\nThe rest is left out to fit a job summary. The other report formats hold all of it.")
            break
        kept.append(piece)
    return "\n".join(kept).rstrip() + "\n"


def page(template: str, **values: Any) -> str:
    import jinja2

    def as_text(value: Any) -> Any:
        return value if hasattr(value, "__html__") else lines(str(value))

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sliceconv.reports"),
        autoescape=True,
        finalize=as_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(template).render(version=__version__, **values)
