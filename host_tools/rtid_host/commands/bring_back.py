"""`rtid convert STATE OUT.rtid --model EXPORTED.rtid`."""

from pathlib import Path

from rtid import limits
from rtid.bounded import read_bounded
from rtid.errors import InputError
from rtid.loading import load_any
from rtid.online import OnlineModel
from rtid_host.export.saved_state import brought_back
from rtid_host.run.file_kinds import OutputKind
from rtid_host.run.outputs import Output, OutputRule


def bring_back(saved: Path, out: Path, exported: Path | None, rule: OutputRule) -> str:
    """Returns what was written."""
    if exported is None or out.suffix.lower() != ".rtid":
        raise InputError(
            "A device's saved state becomes a .rtid file, with the help of the model that was exported.\n"
            "Try: rtid convert STATE OUT.rtid --model EXPORTED.rtid"
        )
    rule.check([saved, exported], Output("convert", out, OutputKind("a device's state")))
    data = read_bounded(saved, limits.MODEL_FILE_BYTES, "the bytes that NAME_save wrote")
    model = brought_back(data, str(saved), load_any(exported))
    model.save(out)
    fingerprint = (model.engine if isinstance(model, OnlineModel) else model).fingerprint()
    return f"Wrote the model to {out}. Its fingerprint is {fingerprint}."
