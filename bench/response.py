"""The figures of docs/response.md, on random drives. Usage: PYTHONPATH=tests python bench/response.py"""

import numpy as np

import rtid
from flexible_drives import TURN, excitation, random_drive

SEEDS = range(1000, 1060)
KINDS = ("noise", "chirp", "multisine")
COUNT = TURN / 4096
LOWEST, HIGHEST = 12, 60  # Hz, of the modes that are scored


def scored(seed, amplitude, with_reference):
    """`amplitude` is the RMS of the injected acceleration, in rad/s²."""
    drive, injected = random_drive(seed), excitation(KINDS[seed % 3], low=2, high=120, seed=seed)
    roles = drive.run(
        amplitude * drive.inertia * injected, step=COUNT, noise=COUNT / 2, loop_hz=1.5, seed=seed
    )
    model = rtid.Identifier("response", rate=drive.rate)
    model.update_many(**roles, reference=injected if with_reference else None)
    result = model.result()
    truth = [("resonance", hertz) for hertz, _ in drive.poles] + [
        ("antiresonance", hertz) for hertz, _ in drive.zeros
    ]
    errors = [
        min((abs(mode.frequency / hertz - 1) for mode in result.modes if mode.kind == kind), default=np.inf)
        for kind, hertz in truth
        if LOWEST <= hertz <= HIGHEST
    ]
    false = sum(
        all(abs(mode.frequency / hertz - 1) > 0.05 for kind, hertz in truth if kind == mode.kind)
        for mode in result.modes
    )
    pairs = zip(result.parameters.values(), (drive.inertia, drive.delay), strict=True)
    intervals = [(each.identified, each.identified and each.low <= true <= each.high) for each, true in pairs]
    return errors, false, intervals, any(each.kind == "feedback" for each in result.warnings)


if __name__ == "__main__":
    print("| Injected | Modes | Within 2% | Not listed | Worst listed | False | Inertia held | Delay held |")
    for amplitude in (1500, 300, 60):
        errors, false, intervals, _ = zip(*(scored(seed, amplitude, True) for seed in SEEDS), strict=True)
        errors, counts = np.concatenate(errors), np.sum(intervals, axis=0)
        listed, held = errors[errors < 0.1], " | ".join(f"{inside} of {known}" for known, inside in counts)
        print(
            f"| {amplitude} | {len(errors)} | {(errors < 0.02).sum()} | {len(errors) - len(listed)} | "
            f"{listed.max():.2%} | {sum(false)} | {held} |"
        )
    print(
        "Without the reference,",
        sum(scored(seed, 300, False)[3] for seed in SEEDS),
        "of",
        len(SEEDS),
        "warned.",
    )
