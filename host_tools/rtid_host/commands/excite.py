"""Designs a test signal, and writes it."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rtid import models
from rtid.errors import InputError
from rtid_host.excite import tables
from rtid_host.excite.design import SignalRequest, describe, design
from rtid_host.excite.injection import InjectionRequest, injection
from rtid_host.run.failures import Failures
from rtid_host.run.outputs import Output, OutputRule
from rtid_host.run.table_kinds import SIGNAL
from rtid_host.view.text import printable


def excite(request: SignalRequest, out: Path, rule: OutputRule, as_json: bool) -> None:
    tables.require_format(out)
    rule.check([request.model], Output("--out", out, SIGNAL))
    found = design(request)
    _deliver(lambda: tables.write(out, found.motion, request.rate), found.summary, as_json)


def inject(request: InjectionRequest, model: str | None, out: Path, rule: OutputRule, as_json: bool) -> None:
    """The signal is the same for any `model` that can use it."""
    if model and not (model in models.NAMES and "reference" in models.family_type(models.named(model)).roles):
        raise InputError("An injected signal is not designed for a model.\nTry: leaving --model out")
    tables.require_format(out)
    rule.check([], Output("--out", out, SIGNAL))
    signal, summary = injection(request)
    _deliver(lambda: tables.write_injection(out, signal, request.rate), summary, as_json)


def _deliver(write: Callable[[], None], summary: Mapping[str, Any], as_json: bool) -> None:
    failures = Failures()
    with failures.noted():
        write()
    print(json.dumps(summary, indent=2) if as_json else printable(describe(summary)))
    failures.raise_any()
