"""Plain text for a terminal."""

import sys

from rtid_host.run.failures import each_of, in_words


def printable(text: str) -> str:
    """Shows control characters as escapes, so that a rig or a file cannot steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else c.encode("unicode_escape").decode() for c in text)


def say(message: str) -> None:
    """Progress and errors go to standard error, which leaves standard output to the result."""
    print(printable(message), file=sys.stderr, flush=True)


def say_failure(error: Exception) -> None:
    for each in each_of(error):
        say(f"error: {in_words(each)}")
