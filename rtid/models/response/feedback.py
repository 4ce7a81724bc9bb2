"""Tells whether the inputs follow the outputs, as a controller's do (Haugh's test of causality).

Each channel is whitened by the minimum-phase factor of its own spectrum, which leaves what is new in it at
each sample. In an open loop, an output's news never comes before an input's. In a closed one the sensor's
noise does: the controller passes it on, and it pulls a direct estimate towards -1 / controller.
"""

from dataclasses import replace

import numpy as np

from rtid._core.constants import OCTAVE_FIRST_BIN, OCTAVE_SEGMENT
from rtid.models.family import Doubles
from rtid.models.response import reading
from rtid.models.response.curve import DRAG
from rtid.models.response.estimate import Points, in_company
from rtid.models.response.fitting import CurveFit
from rtid.models.response.spectra import Bins, Channels

LAGS = 8  # samples within which a controller answers
FLOOR = 1e-8  # of a spectrum's peak; below it lies only what the window leaks
ABOVE_NOISE = 100.0  # times the power of the sensor's noise; the bias is then about a hundredth
UNMIXED = 0.9  # a coherence; a mix of the rig's response and the controller's has less
LEAST_PUSH = 0.3  # of the inertia's share at the bottom of the band


def followed_shares(fastest: Bins, channels: Channels, instant: bool) -> Doubles:
    """For each input, the largest share of its news that an output's earlier news explains, less chance.

    With `instant`, an output cannot answer within the sample, so its present value counts too.
    """
    half = OCTAVE_SEGMENT // 2
    density = np.pad(
        fastest.cross / fastest.segments[:, None, None], [(OCTAVE_FIRST_BIN, 1), (0, 0), (0, 0)], "edge"
    )
    power = np.diagonal(density, axis1=1, axis2=2).real
    cepstrum = np.fft.irfft(np.log(power + FLOOR * power.max(axis=0) + 1e-300) / 2, axis=0)
    cepstrum[1:half] *= 2
    cepstrum[half + 1 :] = 0
    factor = np.exp(np.fft.rfft(cepstrum, axis=0))
    whitened = density / factor[:, :, None] / factor.conj()[:, None, :]
    following = np.fft.irfft(whitened[:, channels.input, channels.output], axis=0)[
        0 if instant else 1 : LAGS + 1
    ]
    chance = 4 * LAGS / (OCTAVE_SEGMENT * fastest.averages.min())
    return np.asarray((following**2).sum(axis=0).max(axis=1) - chance)


def above_the_noise(points: Points, fastest: Bins, output: int, differences: int) -> Points:
    """Supported only where the output moves by far more than its noise.

    The two highest octaves show the noise. The louder counts, since a filter may have thinned the other.
    """
    density = fastest.density(slice(None))[:, output] / (2 * np.sin(np.pi * fastest.centre)) ** (
        2 * differences
    )
    noise = max(
        np.median(density[(fastest.centre > top / 2) & (fastest.centre <= top)]) for top in (1 / 2, 1 / 4)
    )
    clear = (points.density > ABOVE_NOISE * noise) & (points.coherence > UNMIXED)
    return replace(points, supported=in_company(points.supported & clear))


def is_active(fit: CurveFit) -> bool:
    """Its friction pushes. A controller's inverse looks so, where a disturbance outweighs the excitation."""
    doubt = reading.DEVIATIONS * np.sqrt(fit.covariance[DRAG, DRAG])
    return bool(fit.curve.values[DRAG] < -max(LEAST_PUSH, doubt))


def is_a_rigs(fit: CurveFit) -> bool:
    """A mass with friction, that lags behind its input. No controller's inverse is like that."""
    return reading.inertia(fit).identified and fit.curve.dead_time > 0 and not is_active(fit)
