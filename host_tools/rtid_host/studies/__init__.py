"""The experiments of two papers, run again through the public API."""

import os
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path

from rtid import InputError, checks
from rtid.atomic import write_atomically
from rtid_host.studies.findings import Session, Study

NAMES = ("van-der-pol", "arm", "gimbal")


def study(
    name: str,
    *,
    quick: bool = False,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    progress: Callable[[float, str], None] | None = None,
) -> Study:
    """Reruns a paper's experiment. Returns its tables, with the paper's figures beside ours.

    Parameters
    ----------
    name
        "van-der-pol", "arm" or "gimbal".
    quick
        A few seconds' run, which only shows that it works.
    seed
        Fixes everything random.
    out
        The folder to draw its figures into.
    progress
        Called with the share that is done, and a line of news.

    Examples
    --------
    >>> rtid_host.study("van-der-pol", quick=True).name
    'van-der-pol'
    """
    require_study(name, seed)
    keep = None if out is None else partial(write_figure, made_folder(Path(out)))
    return run_study(name, Session(quick, seed, keep, progress or (lambda share, news: None)))


def require_study(name: str, seed: int) -> None:
    checks.one_of("study", name, NAMES)
    checks.whole("seed", seed, 0, 2**31)


def made_folder(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.\nTry: another --out") from None
    return folder


def figure_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.png"


def write_figure(folder: Path, name: str, picture: bytes) -> Path:
    write_atomically(path := figure_path(folder, name), picture)
    return path


def run_study(name: str, session: Session) -> Study:
    from rtid_host.train.threads import one_blas_thread  # it loads SciPy, which `NAMES` does not need

    module = import_module(f"{__name__}.{name.replace('-', '_')}")
    with one_blas_thread():
        tables, notes = module.run(session)
    if session.quick:
        notes = ["This was a quick run, with less data and few epochs. Its figures are not results."]
    return Study(name, tuple(tables), tuple(notes), tuple(session.figures))
