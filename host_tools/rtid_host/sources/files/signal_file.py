"""A file as a set of signals. A reader lists their groups, and gives the rows of those asked for."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from rtid import extras, limits
from rtid.errors import InputError
from rtid.streams.blocks import only_event
from rtid.streams.quoting import printable
from rtid.streams.source import Block, Layout, StreamEvent
from rtid_host.sources.files.delimited import open_binary
from rtid_host.sources.groups import Group, Piece


class SignalFile(ABC):
    """As a source it gives its first group, until `choose` names other signals."""

    form: str
    _fix: str  # how to save a file that can be read
    _extra = "logs"  # that has its library

    def __init__(self, path: Path) -> None:
        self.name = printable(str(path))
        self.groups: list[Group] = []
        self.notes: list[str] = []  # a sentence for each kind of thing that the reader leaves out
        self.tests: list[tuple[float, float]] = []  # from when to when the file marks a test, in seconds
        self._path = path
        self._resources = ExitStack()
        self._blocks: Iterator[Block] = iter(())

    @abstractmethod
    def _list(self, file: BinaryIO) -> list[Group]:
        """Every numeric signal, with the likeliest group first."""

    @abstractmethod
    def _pieces(self, groups: Sequence[Group]) -> Iterator[Piece]:
        """Each group's rows in their order, and the groups in any. Several of these may run at once."""

    def _library(self, module: str) -> Any:
        return extras.library(module, self._extra, self.name)

    def _require_size(self, size: int) -> None:
        if size > limits.UNPACKED_BYTES:
            raise InputError(
                f"{self.name} unpacks to more than {limits.UNPACKED_BYTES >> 20} MiB at once.\n"
                "Try: save fewer channels, or save as CSV or MAT 7.3, which are read piece by piece"
            )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings(action="ignore"):
                yield
        except Exception as error:  # the libraries report a damaged file with almost any type
            self.close()
            if isinstance(error, InputError):
                raise
            raise InputError(
                f"{self.name} is damaged or no {self.form} file ({printable(str(error)[:200])}).\n"
                f"Try: {self._fix}"
            ) from error

    def open(self) -> Layout:
        with self._reading():
            self.groups = self._list(self._resources.enter_context(open_binary(self._path)))
            if not self.groups:
                raise InputError(f"{self.name} holds no vector of real numbers.\nTry: {self._fix}")
        group = self.groups[0]
        channels = ("t",) * group.stamped + group.names
        self._blocks = (
            only_event(len(channels), piece) if isinstance(piece, StreamEvent) else Block(piece[1])
            for piece in self.pieces([group])
        )
        return Layout(
            channels,
            {"t": "s"} | dict(group.units) if group.stamped else group.units,
            group.rate,
            rows=group.rows,
        )

    def pieces(self, groups: Sequence[Group]) -> Iterator[Piece]:
        pieces = self._pieces(groups)
        while self.groups:
            with self._reading():
                if (piece := next(pieces, None)) is None:
                    return
            if not isinstance(piece, StreamEvent):
                piece = (
                    piece[0],
                    np.ascontiguousarray(np.where(np.isinf(piece[1]), np.nan, piece[1]), np.float64),
                )
            yield piece

    def read(self) -> Block | None:
        return next(self._blocks, None)

    def close(self) -> None:
        self.groups = []
        self._resources.close()
