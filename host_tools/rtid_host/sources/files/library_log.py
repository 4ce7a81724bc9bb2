"""Keeps a library's own messages off the terminal."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout


@contextmanager
def captured(library: str) -> Iterator[list[str]]:
    """Gives the warnings that it logs meanwhile. What it prints is dropped."""
    messages: list[str] = []

    def keep(record: logging.LogRecord) -> bool:
        messages.append(record.getMessage())
        return False

    names = [name for name in logging.root.manager.loggerDict if name.partition(".")[0] == library]
    loggers = [logging.getLogger(name) for name in names]
    for logger in loggers:
        logger.addFilter(keep)
    try:
        with redirect_stdout(io.StringIO()):
            yield messages
    finally:
        for logger in loggers:
            logger.removeFilter(keep)
