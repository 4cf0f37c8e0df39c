"""A name from a model stays text, on a terminal and in a report."""


def printable(text: str) -> str:
    """Control characters are shown, never obeyed."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
