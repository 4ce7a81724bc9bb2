"""Words what the probes found, and what an engineer can do about it."""

from collections.abc import Collection, Iterator, Sequence

from rtid._core.constants import EffectKind, Probe
from rtid._core.records import AxisEffects
from rtid.results import Effect

NAMES = {
    EffectKind.DELAY: "delay",
    EffectKind.SPRING: "spring",
    EffectKind.OFFSET: "offset",
    EffectKind.TURN: "once-a-turn load",
    EffectKind.SATURATION: "saturation",
    EffectKind.DEADBAND: "deadband",
    EffectKind.LOAD: "load-dependent friction",
    EffectKind.LOW_SPEED: "low-speed friction",
    EffectKind.ASYMMETRY: "asymmetry",
    EffectKind.FRICTION: "friction",
}
# The built-in tables' groups that would state an effect.
GROUPS = {
    EffectKind.SPRING: ("spring", "gravity"),
    EffectKind.OFFSET: ("offset", "gravity"),
    EffectKind.TURN: ("gravity",),
    EffectKind.ASYMMETRY: ("asymmetric",),
    EffectKind.FRICTION: ("friction",),
}
OWN_TERM = "a term for it in your own table, to measure it"
# A URDF takes no more terms, but it may misplace gravity.
FOR_URDF = dict.fromkeys(
    (EffectKind.SPRING, EffectKind.TURN), "checking the joints' zeros and the base's tilt against the URDF"
)


def described(
    axes: Sequence[AxisEffects], inputs: Sequence[str], unused: Collection[str], *, of_urdf: bool = False
) -> Iterator[Effect]:
    """Each axis's, the largest first. `unused` are the groups of terms that --with could add."""
    for axis, found in enumerate(axes):
        for kind in sorted(EffectKind, key=lambda kind: -found.shares[kind]):
            if found.shares[kind]:
                groups = " or ".join(group for group in GROUPS.get(kind, ()) if group in unused)
                cause, fix = _words(kind, found, inputs[axis])
                if groups:
                    fix = f"--with {groups}, to measure it"
                elif of_urdf and fix == OWN_TERM:
                    fix = FOR_URDF.get(kind, "")
                message = f"{cause} Try: {fix}" if fix else cause
                yield Effect(NAMES[kind], axis + 1, found.shares[kind], message)


def droops(found: AxisEffects) -> bool:
    """The drive gives less than it is asked for at large inputs, and not more."""
    return sum(found.weights[Probe.DROOP : Probe.DEADBAND]) > 0


def _words(kind: EffectKind, found: AxisEffects, drive: str) -> tuple[str, str]:
    weights, state = found.weights, OWN_TERM
    match kind:
        case EffectKind.DELAY:
            late = weights[Probe.DELAY]
            time = f"{1e3 * abs(late):.2g} ± {1e3 * found.delay_half_width:.2g} ms"
            if late < 0:
                return f"The motion leads {drive} by {time}.", "logging the input before any filter"
            return f"The motion lags {drive} by {time}.", "logging the measured current, or a faster drive"
        case EffectKind.SPRING:
            cause = f"Part of {drive} follows the position, as a cable or gravity would."
            cause += " Predictions then depend on the encoder's zero."
            return cause, state
        case EffectKind.OFFSET:
            return f"{drive} has a constant part, as a bias or a steady load would give.", state
        case EffectKind.TURN:
            return f"Part of {drive} repeats once a turn, as an unbalance would.", state
        case EffectKind.SATURATION if droops(found):
            cause = f"The drive saturates or sags: a large {drive} gives less force than in proportion."
            return cause, "gentler motion, or logging the measured current in place of the command"
        case EffectKind.SATURATION:
            return f"A large {drive} gives more force than in proportion.", "checking the input's sensor"
        case EffectKind.DEADBAND:
            cause = (
                f"A small {drive} has another gain, as in a deadband, which can pass for Coulomb friction."
            )
            return cause, "logging the measured current in place of the command"
        case EffectKind.LOAD:
            return f"Friction changes with {drive}, as in a gearbox.", "testing at the working load"
        case EffectKind.LOW_SPEED:
            cause = f"The friction against {drive} changes near rest: Stribeck friction or presliding."
            return cause, "--report, which plots it; the parameters hold for faster motion"
        case EffectKind.ASYMMETRY:
            way = "forwards" if weights[Probe.ASYMMETRY] > 0 else "backwards"
            return f"The friction against {drive} is higher {way}; the parameters give the mean.", state
        case EffectKind.FRICTION:
            return f"Part of {drive} goes into friction, which the model lacks.", state
