"""Plain text for a terminal."""

import sys


def printable(text: str) -> str:
    """Shows control characters as escapes, so that a rig or a file cannot steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)


def say(message: str) -> None:
    """Progress and errors go to standard error, which leaves standard output to the result."""
    print(printable(message), file=sys.stderr, flush=True)
