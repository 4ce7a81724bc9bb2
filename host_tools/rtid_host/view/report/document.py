"""The frame of any report: base.jinja, its style sheet, and the parts that templates share."""

from datetime import datetime
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import jinja2

from rtid.results import display
from rtid_host.view.text import printable


def render(template: str, **context: Any) -> str:
    """The template extends base.jinja, which needs a `verdict`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {"percent": display.percent, "number": display.number, "count": _count}
    date = datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %Z")
    return environment.get_template(template).render(version=_version(), date=date, **context)


def _count(value: int | None) -> str:
    return "" if value is None else f"{value:,}"


def _version() -> str:
    try:
        return version("rtid")
    except PackageNotFoundError:
        return "(not installed)"
