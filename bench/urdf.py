"""The simulated figures of docs/urdf.md. Usage: PYTHONPATH=tests python bench/urdf.py"""

import tempfile
from pathlib import Path

import mechanisms
import rtid
from rtid_host import evaluate

SEEDS = range(100, 110)


def scored(text, seed):
    roles, of_joints = mechanisms.driven(text, seed=seed, bits=14)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "rig.urdf")).write_text(text)
        model = rtid.Identifier(path)
    model.update_many(**roles)
    result, truth = model.result(), mechanisms.truth_of(text, of_joints)
    unseen = evaluate(model, **mechanisms.driven(text, 15, seed=seed + 50, bits=14)[0])[0]
    held = [each.low <= truth[name] <= each.high for name, each in result.parameters.items()]
    return max(each.relative for each in unseen.errors), sum(held), len(held), result.verdict.level == "good"


if __name__ == "__main__":
    for make in (mechanisms.three_axis_gimbal, mechanisms.arm):
        errors, held, counts, good = zip(*(scored(make(seed), seed) for seed in SEEDS), strict=True)
        least = min(each / count for each, count in zip(held, counts, strict=True))
        print(f"{make.__name__}: worst error {max(errors):.2%}; {sum(held)} of {sum(counts)} hold,")
        print(f"  and at least {least:.0%} of each rig's; {sum(good)} of {len(SEEDS)} are good")
