"""Words the C estimator's estimates of a physical model: what is wrong, and what would put it right."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from math import sqrt

import numpy as np

from rtid._core.constants import LEVEL_VARIED, EffectKind, Standing
from rtid._core.physical import friction
from rtid._core.records import AxisEffects, AxisFit, Estimate, Estimates
from rtid.kernels import Engine
from rtid.models.family import Names
from rtid.models.options import Settings
from rtid.models.physical.effects import droops
from rtid.models.physical.term_table import Term, TermTable
from rtid.results import Caution, Joint, Parameter, Result, Verdict
from rtid.results.display import few
from rtid.results.intervals import percent_open
from rtid.results.verdicts import SETTLED

UNBOUNDED = 1e14
HARMFUL_NOISE = 0.005  # of the acceleration's variance; inertia reads low by about as much
HARMFUL_COARSENESS = 0.08  # Coulomb friction is then about 3% off
UNEXPLAINED = 0.05  # of the input
ENOUGH_ROWS = 20
FEWEST_ROWS = 8  # with fewer, the plain fit has no interval either
REPEATED = 0.3  # of the fast samples; a sensor that updates every other sample repeats half
HARMFUL_SATURATION = 0.05  # of the input; the probes' knots then follow the knee too loosely
NEGATIVE = "It cannot be negative, so check the channels' signs and the model's terms."
CHECK_URDF = "check each joint's order, zero, direction and unit against the URDF"
# Effects that a term would state better than a probe does.
STATEABLE = (EffectKind.SPRING, EffectKind.OFFSET, EffectKind.TURN, EffectKind.FRICTION)


def fixed_parameter(term: Term, value: float) -> Parameter:
    return Parameter(value, value, value, identified=True, fixed=True, unit=term.unit, plain=value)


def parameter(
    term: Term, estimate: Estimate, plain: Estimate, moved: Sequence[bool], joints: Sequence[Joint] = ()
) -> Parameter:
    plain_value = None if plain.standing == Standing.UNEXCITED else plain.value
    value, half, standing = estimate
    bounded = half < UNBOUNDED
    if term.positive and standing == Standing.IDENTIFIED and value < 0:
        return Parameter(
            value, value - half, value + half, unit=term.unit, advice=NEGATIVE, plain=plain_value
        )
    motion = None
    if standing < Standing.IDENTIFIED:
        motion = _advice_by_joint(term, standing, moved, joints) if joints else _advice(term, standing, moved)
    return Parameter(
        None if standing == Standing.UNEXCITED else value,
        value - half if bounded else None,
        value + half if bounded else None,
        identified=standing >= Standing.IDENTIFIED,
        negligible=standing == Standing.NEGLIGIBLE,
        unit=term.unit,
        advice=motion,
        plain=plain_value,
    )


def _axes(axes: Iterable[int], joint: str) -> str:
    return f"axis {f' {joint} '.join(str(axis + 1) for axis in sorted(set(axes)))}"


def _advice(term: Term, standing: int, moved: Sequence[bool]) -> str:
    own = _axes(term.axes, "or")
    if not any(moved[axis] for axis in term.axes):
        return f"Move {own} back and forth under its drive: it has not moved under a load yet."
    if standing == Standing.NO_INERTIA:
        return f"Vary and reverse the input of {own}: so far friction alone explains it."
    if standing == Standing.MISFIT:
        return f"Give {own} the terms that it lacks: the model leaves too much of its input unexplained."
    used = {name: [s.axis for s in term.signals if s.name == name] for name in ("q", "dq", "ddq", "du")}
    sweep = f"over a wider range of positions of {_axes(used['q'], 'and')}" if used["q"] else ""
    if used["ddq"]:
        return (
            f"Speed {_axes(used['ddq'], 'and')} up and slow it down harder, {sweep or 'in both directions'}."
        )
    if used["du"]:
        return f"Vary the input of {own} faster, at several frequencies."
    if term.directed:
        return f"Move {own} in both directions for longer, at low speeds as well as high."
    if used["dq"]:
        return f"Move {_axes(used['dq'], 'and')} at a wider range of speeds, {sweep or 'in both directions'}."
    return f"Move {own} in both directions, {sweep or 'at several speeds'}."


def _advice_by_joint(term: Term, standing: int, moved: Sequence[bool], joints: Sequence[Joint]) -> str:
    """A mechanism's many parameters share a few sentences."""
    if any(not moved[axis] for axis in {*term.axes, *(signal.axis for signal in term.signals)}):
        resting = few([joint.name for joint, moves in zip(joints, moved, strict=True) if not moves])
        return f"Move each joint back and forth under a load. These have not moved so yet: {resting}."
    if standing == Standing.MISFIT and term.positive and not term.inertial:
        return "Too much of the input is unexplained: friction has another form, or the geometry is off."
    if standing == Standing.MISFIT:
        return "Check the geometry: the URDF leaves too much of the input unexplained."
    if any(signal.name in ("q", "ddq") for signal in term.signals):
        return "Speed the joints up and slow them down harder, over more of their travel."
    return "Move the joints in both directions for longer, at low speeds as well as high."


def warnings(
    settings: Settings,
    table: TermTable,
    free: Sequence[Term],
    parameters: Mapping[str, Parameter],
    found: Estimates,
    names: Names,
    *,
    helped: Collection[int] | None = None,
) -> Iterator[Caution]:
    """`helped` is given for a URDF: the joints of `helped_by_friction`."""
    motions = names.get("position") or names["velocity"]
    fits = {axis: fit for axis, fit in enumerate(found.axes) if fit.rows >= ENOUGH_ROWS}
    probed = dict(enumerate(found.effects))
    of_urdf = helped is not None
    reversed_axes = [
        axis for axis in fits if (_is_reversed(axis, found, free) if helped is None else axis in helped)
    ]
    against = "moves" if of_urdf else "accelerates"
    for axis in reversed_axes:
        yield Caution(
            "reversed-sign",
            f"{motions[axis]} {against} against {names['input'][axis]}, so one of them is reversed. "
            f"Try: --scale {motions[axis]}=-1, or negate the scale that it has",
        )
    for axis, fit in fits.items():
        noisy = fit.noise > HARMFUL_NOISE
        # The probes' intervals allow for noise, so it is only worth a warning where it leaves one wide.
        own = [parameters[term.name] for term in free if term.positive and axis in term.axes]
        if probed and probed[axis].repeats > REPEATED:
            yield Caution(
                "repeated-position",
                f"{motions[axis]} repeats its value from sample to sample while it moves, so its "
                "sensor updates more slowly than it is logged. Try: logging at the sensor's own rate",
            )
        elif probed and all(percent_open(each) <= SETTLED for each in own):
            continue
        elif noisy or fit.coarseness > HARMFUL_COARSENESS:
            lower = "a lower --bandwidth or none, " if settings.bandwidth and noisy else ""
            harm = (
                f"about {sqrt(fit.noise):.0%} of the acceleration is noise, so inertia reads low"
                if noisy
                else "it hides the moment of each reversal, so friction is off by several percent"
            )
            yield Caution(
                "coarse-position",
                f"{motions[axis]} is too coarse or noisy for this motion (its step is {fit.step:.2g}): "
                f"{harm}. Try: {lower}more printed decimals, a finer encoder, or larger and faster motion",
            )
    if not reversed_axes:
        excited = [term for term in free if any(_is_excited(axis, found, free) for axis in term.axes)]
        yield from impossible(excited, parameters, of_urdf)
        lacking = []
        for axis, fit in fits.items():
            if saturation := _saturation(probed.get(axis), names["input"][axis]):
                yield saturation
            elif _is_unexplained(fit, probed.get(axis)):
                lacking.append(f"{fit.residual:.0%} of {names['input'][axis]}")
        yield from _missing_terms(lacking, unused_groups(settings, table), of_urdf)
    if (settings.memory or settings.bandwidth) and any(
        each.level < 0 and found.axes[a].rows > FEWEST_ROWS for a, each in probed.items()
    ):
        yield Caution(
            "unprobed",
            "This memory or bandwidth leaves too few rows to probe for flaws, so the values are the plain "
            "fit's, to ±20% at best. Try: a longer --memory or run, a higher --bandwidth, or --plain",
        )
    if found.undefined:
        yield Caution(
            "undefined-term",
            f"A term was not finite on {found.undefined:,} rows, which were left out. "
            "Try: a term that does not divide by a signal",
        )
    if settings.bandwidth and found.bandwidth and found.bandwidth < 0.999 * settings.bandwidth:
        yield Caution(
            "bandwidth",
            f"This sample rate allows a bandwidth of {found.bandwidth:.3g} Hz at most, which was used. "
            "Try: leaving --bandwidth out",
        )
    if found.bandwidth and free and all(parameters[term.name].value is None for term in free):
        yield Caution(
            "no-motion",
            "No axis has moved under an input, so the data cannot tell any parameter. "
            "Try: check the channels, then drive the rig back and forth",
        )


def _inertial_share(fit: AxisFit) -> float:
    return fit.inertia * fit.acceleration / fit.input


def _is_excited(axis: int, found: Estimates, free: Sequence[Term]) -> bool:
    """Under a nearly constant input, a fit can trade inertia for friction, and give either any sign."""
    if found.effects:
        return found.effects[axis].varied > LEVEL_VARIED
    return not any(
        each.standing == Standing.NO_INERTIA
        for term, each in zip(free, found.plain, strict=True)
        if axis in term.axes
    )


def helped_by_friction(engine: Engine, found: Estimates, free: Sequence[Term]) -> Iterator[int]:
    """A mechanism's reversed joints. Gravity and other joints may well accelerate one against its torque.

    Such a joint spoils the joined fit, so its own is asked, where the probes have one.
    """
    for axis in range(len(found.axes)):
        if found.effects and (probed := found.effects[axis]).level >= 0:
            ways = np.array([-1, 1], np.float32)
            values, halves = friction(engine, axis, probed.level, ways * np.float32(probed.top_speed / 2)).T
            if ways @ values + halves.sum() < 0:
                yield axis
            continue
        pairs = zip(free, found.plain, strict=True)
        own = [each for term, each in pairs if term.axes == [axis] and term.positive and not term.inertial]
        if all(each.value < 0 for each in own) and any(each.value + each.half_width < 0 for each in own):
            yield axis


def _is_reversed(axis: int, found: Estimates, free: Sequence[Term]) -> bool:
    fit = found.axes[axis]
    if not _inertial_share(fit) < -max(0.02, 5 * fit.residual / sqrt(fit.rows)):
        return False
    if found.effects and found.effects[axis].level >= 0:
        probed = found.effects[axis]
        return probed.varied > LEVEL_VARIED and probed.inertia + probed.inertia_half_width < 0
    inertias = [
        each for term, each in zip(free, found.plain, strict=True) if term.inertial and axis in term.axes
    ]
    return any(each.value + each.half_width < 0 for each in inertias)


def impossible(
    free: Sequence[Term], parameters: Mapping[str, Parameter], of_urdf: bool = False
) -> Iterator[Caution]:
    negative = [term.name for term in free if term.positive and (parameters[term.name].high or 0) < 0]
    if negative:
        fix = CHECK_URDF if of_urdf else "check the channels, or add a group with --with"
        yield Caution(
            "impossible",
            f"{few(negative)} cannot be negative. The model lacks a term, or the input is late, "
            f"wrongly scaled or on the wrong axis. Try: {fix}",
        )


def with_disagreement(verdict: Verdict, result: Result, sought: Sequence[Term]) -> Verdict:
    """Joints that each fit well may yet disagree about their links, which widens every interval."""
    shared = [result.parameters[term.name] for term in sought if len(term.axes) > 1]
    fits = result.residual is not None and result.residual <= UNEXPLAINED
    if not (fits and shared and verdict.advice) or any(each.identified for each in shared):
        return verdict
    advice = f"{verdict.advice} If they already move so, they disagree about the links. Try: {CHECK_URDF}"
    return replace(verdict, advice=advice) if "Try:" not in verdict.advice else verdict


def unused_groups(settings: Settings, table: TermTable) -> list[str]:
    """Those that --with could add, without taking terms away."""
    return [
        name
        for name, group in table.groups.items()
        if (name in settings.without_groups or not (group.default or name in settings.with_groups))
        and len(group.terms) >= len(group.replaces)
    ]


def _saturation(probed: AxisEffects | None, drive: str) -> Caution | None:
    if probed and droops(probed) and (share := probed.shares[EffectKind.SATURATION]) > HARMFUL_SATURATION:
        return Caution(
            "saturation",
            f"The drive saturates, and {share:.0%} of {drive} does not reach the rig. "
            "Try: gentler motion, or logging the measured current in place of the command",
        )
    return None


def _is_unexplained(fit: AxisFit, probed: AxisEffects | None) -> bool:
    fitted = probed if probed and probed.level >= 0 else None
    if fitted and max(fitted.misfit, *(fitted.shares[kind] for kind in STATEABLE)) <= UNEXPLAINED:
        return False
    return fit.residual**2 - 2 * fit.noise * _inertial_share(fit) ** 2 > UNEXPLAINED**2


def _missing_terms(shares: Sequence[str], unused: Sequence[str], of_urdf: bool) -> Iterator[Caution]:
    """A URDF's joints share one warning."""
    groups = f"--with {' or '.join(unused)}, or " if unused else ""
    fix = "your own term table; and check the channels' units, and that the drive does not saturate"
    others = f" (and {', '.join(shares[1:])})" if of_urdf and shares[1:] else ""
    if of_urdf:
        fix = f"{CHECK_URDF}, and that no drives are coupled or saturate"
    for share in shares[:1] if of_urdf else shares:
        yield Caution(
            "missing-term",
            f"The model leaves {share} unexplained{others}, so it probably lacks a term, and the others may "
            f"be off. Try: {groups}{fix}",
        )
