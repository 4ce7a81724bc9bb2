"""`rtid convert MODEL.rtid OUT.urdf`."""

from pathlib import Path

from rtid.atomic import write_atomically
from rtid.errors import InputError
from rtid.loading import load_model
from rtid_host.run.file_kinds import written_urdf
from rtid_host.run.outputs import Output, OutputRule


def to_urdf(saved: Path, out: Path, rule: OutputRule) -> str:
    """Returns what was written."""
    if saved.suffix.lower() != ".rtid":
        raise InputError(
            f"Only a .rtid model becomes a URDF, and not {saved}.\n"
            "Try: rtid identify SOURCE --model robot.urdf --save robot.rtid, and convert that"
        )
    rule.check([saved], Output("convert", out, written_urdf(out)))
    model = load_model(saved)
    if not (linkage := model.family.linkage()):
        raise InputError(
            f"{saved} holds the model {model.settings.model}, which has no URDF.\n"
            "Try: rtid identify SOURCE --model robot.urdf --save robot.rtid"
        )
    result = model.result()
    if (verdict := result.verdict).level == "bad":
        advice = (verdict.advice or "a longer run, with livelier motion").removeprefix("Try: ")
        raise InputError(
            f"The verdict of {saved} is bad, so no URDF is written. {verdict.summary}\nTry: {advice}"
        )
    data, remarks = linkage.written(model.engine, result, model.units())
    write_atomically(out, data)
    return "\n".join([f"Wrote {out}.", *remarks])
