"""`rtid convert MODEL.rtid OUT.mat`."""

from pathlib import Path

from rtid.atomic import write_atomically
from rtid.loading import load_model
from rtid.models.linear import FrequencyData
from rtid_host.export.matlab import mat_file
from rtid_host.run.file_kinds import MAT_MODEL
from rtid_host.run.outputs import Output, OutputRule


def to_matlab(saved: Path, out: Path, rule: OutputRule) -> str:
    """Returns what was written."""
    rule.check([saved], Output("convert", out, MAT_MODEL))
    model = load_model(saved)
    system = model.linear_system()
    write_atomically(out, mat_file(model, system))
    call = "frd(response, omega, Ts)" if isinstance(system, FrequencyData) else "ss(A, B, C, D, Ts)"
    return "\n".join([f"Wrote {out}. In MATLAB, load it and call {call}.", *system.doubts])
