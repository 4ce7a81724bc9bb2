"""What a tuned loop's margins leave out."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from rtid.results import Caution, Response
from rtid_host.tune.controller import TURN
from rtid_host.tune.loops import TunedLoop

COUPLED = 0.1  # the gain around two loops, or the share of an inertia, above which they feel each other
VARYING = 1.3  # the ratio of an inertia's ends
RINGING = 0.5  # of an antiresonance; a loop that is faster hardly damps what lies behind the spring
DRY = 0.25  # radians of lead at the crossover, that may be dry friction's
FALLING = 0.03  # of the crossover; a plant that falls more slowly is as good as free
EXACT = 0.01  # the relative error of the polynomials, by rounding
NOTES = ("load-rings", "spring", "integrated")  # kinds that do not lower the verdict


def of_loop(loop: TunedLoop) -> Iterator[Caution]:
    plant, name = loop.plant, loop.plant.given.position
    yield from _of_response(loop) if plant.given.measured else _of_rigid(loop)
    spring = np.sqrt(abs(plant.form.stiffness) / plant.form.inertia) / TURN
    if plant.form.stiffness < 0 and spring > FALLING * loop.crossover:
        yield Caution(
            "unstable-plant",
            f"{name} falls away by itself, so the loop fails if its gain drops, as when the drive saturates. "
            "Try: small steps, well within the drive's limit",
        )
    elif spring > loop.crossover:
        yield Caution(
            "spring", f"{name} hangs on a spring that resonates at {spring:.3g} Hz, above the crossover."
        )
    frequency = loop.crossover * np.geomspace(0.1, 10, 50)
    frequency = frequency[frequency < plant.rate / 2]
    above, below = (
        np.polyval(each, np.exp(1j * TURN * frequency / plant.rate)) for each in loop.controller.polynomials()
    )
    if (abs(above - below * loop.controller.at(frequency)) > EXACT * abs(above)).any():
        yield Caution(
            "rounding",
            f"At this rate, rounding spoils the numerator and denominator for {name}, even in double "
            "precision. Try: the sections, or the gains",
        )


def _of_response(loop: TunedLoop) -> Iterator[Caution]:
    plant, name = loop.plant, loop.plant.given.position
    if loop.crossover < plant.bottom:
        yield Caution(
            "below-band",
            f"The crossover of {name} lies below the data, which starts at {plant.bottom:.3g} Hz, so its "
            "margins assume a rigid body there. Try: a test that starts lower",
        )
    at = np.array([loop.crossover])
    flexible = plant.form.at(at) * plant.form.rigid(at) * plant.lateness(at)
    if not plant.form.stiffness and (lead := float(np.angle(-plant.at(at) / flexible)[0])) > DRY:
        yield Caution(
            "friction",
            f"Friction gives {name} {np.degrees(lead):.0f}° of its phase margin, which larger moves lose if "
            "it is dry. Try: a test at another amplitude, to see whether the response stays",
        )
    if dips := [each for each in plant.antiresonances() if RINGING * each < loop.crossover < each]:
        yield Caution(
            "load-rings",
            f"What lies beyond the spring can ring at {dips[0]:.3g} Hz, which {name} hardly shows. "
            "Try: smooth commands, or a lower --crossover",
        )


def of_rigid_model(loops: Sequence[TunedLoop]) -> Iterator[Caution]:
    if rigid := [each for each in loops if not each.plant.given.measured]:
        assumed = [each.plant.given.delay for each in rigid if not each.plant.given.knows_delay]
        delay = (
            f", and this one lacks the delay, which is taken as {1e3 * assumed[0]:.3g} ms" if assumed else ""
        )
        yield Caution(
            "rigid-model",
            f"A rigid model cannot know the resonances{delay}, so these margins hold only if no resonance "
            f"lies below {max(each.safe_above for each in rigid):.3g} Hz. "
            "Try: a sweep and --model response, to measure the resonances and the delay",
        )


def _of_rigid(loop: TunedLoop) -> Iterator[Caution]:
    given = loop.plant.given
    inertias = [each.inertia for each in (given, *given.others)]
    if max(inertias) > VARYING * min(inertias):
        yield Caution(
            "varying-inertia",
            f"The inertia of {given.position} may be from {min(inertias):.3g} to {max(inertias):.3g}, by its "
            f"travel and its interval, so the phase margin may fall to {loop.least_phase_margin:.0f}°. "
            "The other figures are for the middle of the travel.",
        )
    if given.coupling > COUPLED:
        yield Caution(
            "coupling",
            f"Up to {given.coupling:.0%} of the inertia of {given.position} is shared with other axes, and "
            "each loop is tuned alone. Try: the feedforward of rtid export, which has the coupling",
        )


def interactions(
    loops: Sequence[TunedLoop], responses: Sequence[Response]
) -> Iterator[tuple[float, Caution]]:
    """For each measured pair, the peak of |L12 L21 / ((1 + L11) (1 + L22))|. Below 1 it is stable."""
    by_pair = {(each.input, each.output): each for each in responses}
    for pair in combinations([each for each in loops if each.plant.given.measured], 2):
        frequency = pair[0].plant.grid.frequency
        gain = np.ones(len(frequency))
        for one, other in (pair, pair[::-1]):
            driven, loop = one.plant.given, one.at(frequency)
            across = _size(by_pair[driven.input, other.plant.given.position], frequency)
            own = _size(by_pair[driven.input, driven.position], frequency)
            gain *= np.divide(across, own, out=np.zeros(len(own)), where=own > 0) * abs(loop / (1 + loop))
        if (peak := float(gain.max())) > COUPLED:
            first, second = (each.plant.given.position for each in pair)
            effect = "may be unstable together" if peak >= 1 else "have smaller margins together than alone"
            message = (
                f"The loops of {first} and {second} {effect}: the gain around both is {peak:.2g} at "
                f"{frequency[gain.argmax()]:.3g} Hz. Try: a lower --crossover, or decoupling the inputs"
            )
            yield peak, Caution("coupling", message)


def _size(response: Response, frequency: np.ndarray) -> np.ndarray:
    """Zero where it is not supported."""
    sizes = np.hypot(response.real, response.imaginary) * response.supported
    if not len(sizes):
        return np.zeros(len(frequency))
    between = np.interp(frequency, response.frequency, np.array(response.supported, float), 0, 0)
    return np.asarray(np.interp(frequency, response.frequency, sizes) * (between == 1))
