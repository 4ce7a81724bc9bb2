"""Names the parameters that differ between two identifications of one rig."""

from collections.abc import Sequence

from rtid.results import Parameter, Result, verdicts

APART = 1.5  # times the sum of the half-widths: many parameters are compared, and on different motion
LEAST_CHANGE = 0.03  # of the old value; a smaller one cannot have raised an alarm
WORSE = 2.0  # times the old residual: new values that leave more do not explain the samples
SMALL_RESIDUAL = 0.02  # of the input; this much explains them, whatever the old one was


def between(before: Result, after: Result, names: Sequence[str]) -> list[str]:
    """None where the terms do not fit both runs, since the estimates then follow the motion."""
    if before.residual is None or after.residual is None or before.residual > verdicts.POOR:
        return []
    if after.residual > max(WORSE * before.residual, SMALL_RESIDUAL):
        return []
    clauses = (_clause(name, before.parameters[name], after.parameters[name]) for name in names)
    return [each for each in clauses if each]


def _clause(name: str, old: Parameter, new: Parameter) -> str | None:
    if old.value is None or old.high is None or new.value is None or new.high is None:
        return None
    if not (old.identified and new.identified) or (old.negligible and new.negligible):
        return None
    doubt = APART * (old.high - old.value + new.high - new.value)
    if abs(new.value - old.value) <= max(doubt, LEAST_CHANGE * abs(old.value)):
        return None
    return f"{name} went from {old.value:.3g} to {new.value:.3g} {old.unit or ''}".strip()
