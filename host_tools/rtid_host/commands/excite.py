"""Designs a test signal, and writes it."""

import json
from pathlib import Path

from rtid_host.excite import tables
from rtid_host.excite.design import SignalRequest, describe, design
from rtid_host.run.failures import Failures
from rtid_host.run.outputs import Output, OutputRule
from rtid_host.run.table_kinds import SIGNAL
from rtid_host.view.text import printable


def excite(request: SignalRequest, out: Path, rule: OutputRule, as_json: bool) -> None:
    tables.require_format(out)
    rule.check([request.model], Output("--out", out, SIGNAL))
    found = design(request)
    failures = Failures()
    with failures.noted():
        tables.write(out, found.motion, request.rate)
    print(json.dumps(found.summary, indent=2) if as_json else printable(describe(found.summary)))
    failures.raise_any()
