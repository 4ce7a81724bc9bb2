"""The frequency response, against SciPy, exact plants and a measured bench."""

import gzip
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy import io, signal

import exact_rigs
import rtid
from flexible_drives import TURN, Drive, excitation, random_drive
from rtid_host import evaluate

KINDS = ("noise", "chirp", "multisine")
COUNT = TURN / 4096
FINE = TURN / 2**17
NOISE = excitation("noise", low=0.5)
TIME = np.arange(len(NOISE)) / 1000


def identified(rate=1000, **roles):
    model = rtid.Identifier("response", rate=rate)
    model.update_many(**roles)
    return model


@cache
def usual():
    return Drive().run(NOISE, step=FINE)


def points(response):
    kept = np.array(response.supported)
    value = np.array(response.real) + 1j * np.array(response.imaginary)
    return np.array(response.frequency)[kept], value[kept], np.array(response.uncertainty)[kept]


def kinds(result):
    return [each.kind for each in result.warnings]


def holds(parameter, truth):
    return parameter.identified and parameter.low <= truth <= parameter.high


def assert_finds(result, drive, *, within=0.005, up_to=np.inf):
    truth = [("antiresonance", *each) for each in drive.zeros] + [
        ("resonance", *each) for each in drive.poles
    ]
    truth = sorted((each for each in truth if each[1] <= up_to), key=lambda each: each[1])
    found = [each for each in result.modes if each.frequency <= up_to]
    assert [each.kind for each in found] == [each[0] for each in truth]
    assert [each.frequency for each in found] == pytest.approx([each[1] for each in truth], rel=within)
    assert holds(result.parameters["inertia"], drive.inertia)


def test_the_measured_bench(shared):
    """Its owners' fit: 54.2 Hz, 76.1 Hz with a damping of 0.018, 0.00977 A·s² and 0.60 ms."""
    data = io.loadmat(shared / "data" / "two-mass.mat")
    result = identified(
        2500, position=np.hstack([data["motor"], data["load"]]), input=data["current"]
    ).result()
    listed = [(each.output, each.kind) for each in result.modes]
    assert listed == [
        ("position_1", "antiresonance"),
        ("position_1", "resonance"),
        ("position_2", "resonance"),
    ]
    assert [each.frequency for each in result.modes] == pytest.approx([54.2, 76.1, 76.1], rel=0.004)
    assert result.modes[1].damping == pytest.approx(0.018, rel=0.05)
    assert result.parameters["inertia"].value == pytest.approx(0.00977, rel=0.02)
    assert result.parameters["delay"].value == pytest.approx(0.6e-3, abs=0.07e-3)
    assert result.verdict.level == "good"


def test_a_measured_closed_loop(shared):
    data = io.loadmat(shared / "data" / "emps.mat")
    roles = {"position": data["qm"], "input": 35.15065 * data["vir"]}
    assert "feedback" in kinds(identified(**roles).result())
    assert holds(identified(**roles, reference=data["qg"]).result().parameters["inertia"], 95.1089)


def test_it_agrees_with_scipy():
    """On the same segments, but for the first rows, which the despiker holds back."""
    random = np.random.default_rng(0)
    drive = random.normal(size=60_000)
    output = signal.lfilter(*signal.butter(2, 0.2), drive) + 0.1 * random.normal(size=len(drive))
    (response,) = identified(output=output, input=drive).result().responses
    welch = {"fs": 1000, "nperseg": 2048, "noverlap": 1536}
    hertz, cross = signal.csd(drive, output, **welch)
    expected = np.interp(response.frequency, hertz, cross / signal.welch(drive, **welch)[1])
    coherence = np.interp(response.frequency, *signal.coherence(drive, output, **welch))
    both = (coherence > 0.9) & (np.array(response.coherence) > 0.9)
    value = np.array(response.real) + 1j * np.array(response.imaginary)
    assert both.sum() > 300
    assert np.median(abs(value / expected - 1)[both]) < 0.02
    assert abs(np.mean(value[both] / expected[both]) - 1) < 0.004
    assert np.median(abs(response.coherence - coherence)) < 0.01


@pytest.mark.parametrize("loop_hz", [0, 3])
def test_the_uncertainty_holds_the_truth(loop_hz):
    roles = Drive().run(10 * NOISE, noise=3 * COUNT, loop_hz=loop_hz)
    (response,) = identified(**roles, **{"reference": NOISE} if loop_hz else {}).result().responses
    frequency, value, radius = points(response)
    assert 0.9 < np.mean(abs(Drive().response(frequency) / value - 1) < radius) < 0.99


@pytest.mark.parametrize("seed", range(100, 106))
@pytest.mark.parametrize("closed", [False, True])
def test_random_drives(seed, closed):
    drive, injected = random_drive(seed), excitation(KINDS[seed % 3], high=120, seed=seed)
    if closed:
        roles = drive.run(1500 * drive.inertia * injected, step=COUNT, noise=COUNT / 2, loop_hz=1.5)
    else:
        roles = drive.run(300 * drive.inertia * injected, step=FINE)
    result = identified(**roles, **{"reference": injected} if closed else {}).result()
    assert_finds(result, drive, up_to=65)
    assert holds(result.parameters["delay"], drive.delay)
    assert result.verdict.level == "good"


@pytest.mark.parametrize("resonance", [12, 25, 60])
def test_a_tight_loop_on_a_noisy_encoder_needs_its_reference(resonance):
    drive = Drive(zeros=((resonance / 1.3, 0.03),), poles=((resonance, 0.03),))
    injected = resonance**2 / 1500 * excitation("multisine", high=2 * resonance)
    roles = drive.run(injected, step=COUNT, noise=COUNT, loop_hz=6)
    assert_finds(identified(**roles, reference=injected).result(), drive, within=0.02)
    direct = identified(**roles).result()
    assert (kinds(direct)[0], direct.modes, direct.verdict.level) == ("feedback", (), "caution")
    frequency, value, _ = points(direct.responses[0])
    assert abs(drive.response(frequency) / value - 1).max() < 0.15  # none is the controller's
    assert holds(direct.parameters["inertia"], drive.inertia)


def test_a_loop_without_its_reference_is_read_where_the_motion_is_far_above_the_noise():
    model = identified(**Drive().run(excitation("multisine", 10, high=120), step=FINE, noise=FINE, loop_hz=6))
    assert kinds(model.result()) == ["feedback"]
    assert_finds(model.result(), Drive())
    with pytest.warns(UserWarning, match="--reference"):
        assert model.to_control().omega.max() < 130 * TURN


def test_a_disturbance_that_a_loop_answers_is_not_taken_for_the_rig():
    disturbance = signal.lfilter(*signal.butter(1, 1, fs=1000), 30 * excitation("noise", seed=1, low=0.1))
    roles = Drive().run(NOISE + disturbance, loop_hz=6)
    result = identified(position=roles["position"], input=roles["input"] - disturbance).result()
    assert "feedback" in kinds(result)
    assert not result.parameters["inertia"].identified


def periodic(lines, period=1000, periods=10):
    spectrum = np.zeros(period // 2 + 1, complex)
    spectrum[lines] = np.exp(1j * TURN * np.random.default_rng(0).random(len(lines)))
    values = np.tile(np.fft.irfft(spectrum), periods)
    return values / values.std()


def test_friction_under_a_periodic_signal_scatters_the_points_and_hides_no_mode():
    """What it distorts repeats with the signal, so the coherence stays near 1."""
    drive, push = Drive(), periodic(np.arange(2, 150))
    (a, b, c), positions = drive.sampled(), [0.0, 0.0]
    state = np.zeros(len(a))
    for each in push:
        positions.append(c @ state)
        state = a @ state + b * (each - 0.2 * np.sign(positions[-1] - positions[-2]))
    result = identified(position=positions[2:], input=push).result()
    assert_finds(result, drive, within=0.02)
    assert kinds(result) == ["distortion"]
    assert np.median(result.responses[0].coherence) > 0.99
    assert np.median(result.responses[0].uncertainty) > 0.05


def test_a_few_lines_are_a_point_each_and_place_the_modes_between_them():
    lines = np.geomspace(5, 250, 15).round().astype(int)
    result = identified(**Drive().run(periodic(lines, periods=20))).result()
    assert points(result.responses[0])[0] == pytest.approx(lines, rel=0.01)
    assert_finds(result, Drive())


def test_an_output_that_leads_its_input_has_no_delay():
    roles = usual()
    delay = (
        identified(position=roles["position"][6:], input=roles["input"][:-6], reference=NOISE[:-6])
        .result()
        .parameters["delay"]
    )
    assert not delay.identified


@pytest.mark.parametrize("role", ["position", "output"])
def test_a_position_may_keep_turning(role):
    result = identified(**{role: usual()["position"] + 300 * TIME + 1e6}, input=NOISE).result()
    assert [each.frequency for each in result.modes] == pytest.approx([30, 40], rel=0.003)


def test_an_angle_may_wrap():
    model = rtid.Identifier("response", rate=1000, angles=[1])
    model.update_many(position=(usual()["position"] + 30 * TIME) % TURN, input=NOISE)
    assert_finds(model.result(), Drive())


@pytest.mark.parametrize(("role", "order"), [("velocity", 1), ("acceleration", 2)])
def test_any_motion_will_do(role, order):
    zeros, poles, gain = Drive().system()
    motion = signal.lsim((np.append(zeros, [0] * order), poles, gain), NOISE, TIME)[1]
    assert_finds(identified(**{role: motion}, input=NOISE).result(), Drive())


def test_gaps_spikes_and_several_runs():
    model, roles = rtid.Identifier("response"), usual() | {"time": TIME}
    kept = np.random.default_rng(0).random(len(TIME)) > 0.002
    kept[9000:9500] = False
    spoiled = roles | {"position": roles["position"] + 50 * (np.arange(len(TIME)) == 4000)}
    model.update_many(**{role: values[kept] for role, values in spoiled.items()})
    model.new_run()
    model.update_many(**{role: values[:6000] for role, values in roles.items()})
    assert_finds(model.result(), Drive())


def test_a_dead_encoder_is_named_and_left_out():
    result = identified(
        position=usual()["position"][np.minimum(np.arange(len(TIME)), 14_000)], input=NOISE
    ).result()
    assert ([each.kind for each in result.events], result.verdict.level) == (["stuck"], "caution")
    assert_finds(result, Drive())


def test_motion_that_shrinks_below_a_count_is_no_dead_encoder():
    result = identified(**Drive().run(excitation("chirp"), step=COUNT)).result()
    assert not result.events
    assert_finds(result, Drive(), within=0.01)


def test_coupled_axes():
    other, second = excitation("noise", seed=4), Drive(inertia=0.05, zeros=((60, 0.02),), poles=((75, 0.02),))
    first, last = usual()["position"], second.run(other, step=FINE)["position"]
    positions = np.column_stack([first + 0.3 * last, last])
    result = identified(position=positions, input=np.column_stack([NOISE, other])).result()
    assert [each.frequency for each in result.modes] == pytest.approx([30, 40, 60, 75], rel=0.002)
    assert holds(result.parameters["inertia_2"], 0.05)
    frequency, value, _ = points(result.responses[1])
    assert (result.responses[1].input, result.responses[1].output) == ("input_2", "position_1")
    assert np.median(abs(0.3 * second.response(frequency) / value - 1)) < 0.04
    alike = identified(position=positions, input=np.column_stack([NOISE, 2 * NOISE])).result()
    assert (kinds(alike), alike.verdict.level) == (["correlated-inputs"], "bad")


def test_a_mass_on_a_spring():
    speed = TURN * 5
    top, bottom, _ = signal.cont2discrete(([10], [1, 0.1 * speed, speed**2]), 1e-3)
    result = identified(position=signal.lfilter(top[0], bottom, NOISE), input=NOISE).result()
    assert [(each.frequency, each.damping) for each in result.modes] == [pytest.approx((5, 0.05), rel=0.03)]
    assert holds(result.parameters["inertia"], 0.1)


@pytest.mark.parametrize("samples", range(800, 4000, 400))
def test_a_short_run_never_takes_the_motor_for_the_whole(samples):
    inertia = (
        identified(**{role: values[:samples] for role, values in usual().items()})
        .result()
        .parameters["inertia"]
    )
    assert holds(inertia, 0.02) or not inertia.identified
    assert inertia.identified or samples < 2000


def test_no_response_is_claimed_where_nothing_was_excited():
    """Without noise, what leaks or folds into other bins is perfectly coherent."""
    injected = excitation("multisine", low=34, high=200)
    result = identified(**Drive().run(injected)).result()
    frequency, value, _ = points(result.responses[0])
    far = abs(Drive().response(frequency) / value - 1) > 0.2
    assert not far.any(), frequency[far]
    assert not result.parameters["inertia"].identified or holds(result.parameters["inertia"], 0.02)


@pytest.mark.parametrize(
    ("roles", "level", "words"),
    [
        (lambda: {"position": NOISE[::-1].cumsum(), "input": NOISE}, "bad", "At no frequency"),
        (lambda: {"position": 0 * NOISE, "input": 0 * NOISE}, "bad", "At no frequency"),
        (lambda: {"position": NOISE[:500], "input": NOISE[:500]}, "bad", "640 samples"),
        (lambda: {role: values[:1400] for role, values in usual().items()}, "caution", "too short"),
        (lambda: usual() | {"input": -NOISE}, "bad", "reversed"),
        (lambda: Drive().run(np.sin(TURN * 7 * TIME), step=FINE), "caution", "at only"),
    ],
)
def test_it_says_when_the_data_cannot_tell(roles, level, words):
    verdict = identified(**roles()).result().verdict
    assert (verdict.level, words in verdict.summary) == (level, True)


@pytest.mark.parametrize(("changes", "level"), [({}, "good"), ({"inertia": 0.026}, "caution")])
def test_another_run_is_compared_with_it(changes, level):
    roles = Drive(**changes).run(excitation("chirp"), step=FINE)
    result = evaluate(identified(**usual()), **roles)[0]
    assert result.verdict.level == level
    assert result.errors[0].relative == pytest.approx(0.3 if changes else 0.03, abs=0.02)  # noise leaves 3%


@pytest.mark.parametrize(
    ("roles", "words"),
    [
        ({"position": 1, "output": 1, "input": 1}, "one kind of output"),
        ({"position": 2, "input": 2, "reference": 1}, "one injected signal for each"),
        ({"output": 16, "input": 1}, "16 channels"),
    ],
)
def test_channels_that_do_not_fit(roles, words):
    with pytest.raises(rtid.InputError, match=words):
        identified(**{role: np.zeros((3, count)) for role, count in roles.items()})


def test_a_stored_response_opens(tmp_path):
    stored = Path(__file__).parents[2] / "formats" / "response-4.rtid.gz"
    (tmp_path / "stored.rtid").write_bytes(gzip.decompress(stored.read_bytes()))
    fresh = rtid.Identifier("response")
    fresh.update_many(**{role: values[:700] for role, values in exact_rigs.lowpass().items()})
    assert rtid.load(tmp_path / "stored.rtid").result().responses == fresh.result().responses != ()
