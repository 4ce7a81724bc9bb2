"""What went wrong once there was a result to keep. It is told after the result."""

from collections.abc import Iterator
from contextlib import contextmanager

from rtid.errors import InputError


class Failures:
    def __init__(self, *errors: Exception | None) -> None:
        self._errors = [error for error in errors if error]

    @contextmanager
    def noted(self) -> Iterator[None]:
        """An error inside costs nothing outside."""
        try:
            yield
        except Exception as error:
            self._errors.append(error)

    @property
    def error(self) -> Exception | None:
        """One that stands for them all."""
        if len(self._errors) < 2:
            return next(iter(self._errors), None)
        return ExceptionGroup("Several things failed", self._errors)

    def raise_any(self) -> None:
        if error := self.error:
            raise error


def each_of(error: Exception) -> list[Exception]:
    if isinstance(error, ExceptionGroup):
        return [leaf for part in error.exceptions for leaf in each_of(part)]
    return [error]


def is_expected(error: Exception) -> bool:
    """Whether it is the input's or the system's, and no fault of rtid."""
    return all(isinstance(each, InputError | OSError) for each in each_of(error))


def in_words(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        notes = error.__notes__ if hasattr(error, "__notes__") else []
        return " ".join([f"{error.filename}: {error.strerror}.", *notes])
    if is_expected(error):
        return str(error)
    return f"{type(error).__name__}: {error}\nTry: RTID_TRACEBACK=1 shows where, for a bug report"
