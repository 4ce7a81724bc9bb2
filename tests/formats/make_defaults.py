"""Has a release write each model with its defaults, and a recording, with the scores that it gives them.

With that release's command: PYTHONPATH=.:tests python tests/formats/make_defaults.py NEW_FOLDER RTID
With --small after that, it writes a few small models instead.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import exact_rigs

RECORDED_ROWS = 2500

# For --small: the flags of each model. The recording is of narx with its defaults.
SMALL = {
    "narx": ["--hidden", 3],
    "dynamic": ["--hidden", 3],
    "restoring-force": ["--learner", "polynomial"],
    "axis": [],
}
SMALL_ROWS = 800


def first(roles, rows):
    return {role: values[:rows] for role, values in roles.items()}


def main(folder, command, small):
    def rtid(*arguments):
        return json.loads(subprocess.check_output([command, *map(str, arguments), "--json"], cwd=work))

    def scores(saved, model):
        test = exact_rigs.write_csv(work / "test.csv", exact_rigs.OF_MODEL[model](seed=1))
        return rtid("validate", saved, test.name)["errors"]

    expected = {}
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        for model in SMALL if small else exact_rigs.OF_MODEL:
            saved, flags = folder / f"{model}.rtid", SMALL[model] if small else []
            exact_rigs.write_csv(work / "train.csv", exact_rigs.OF_MODEL[model]())
            result = rtid("identify", "train.csv", "--model", model, *flags, "--save", saved)
            expected[model] = {
                "errors": scores(saved, model),
                **{key: result[key] for key in ("bandwidth", "parameters", "fingerprint")},
            }
        model, rows = ("narx", SMALL_ROWS) if small else ("gimbal", RECORDED_ROWS)
        exact_rigs.write_csv(work / "train.csv", first(exact_rigs.OF_MODEL[model](), rows))
        recording = folder / f"{model}.mcap"
        rtid("identify", "train.csv", "--model", model, "--record", recording, "--save", "live.rtid")
        expected["recording"] = {"errors": scores("live.rtid", model)}
    (folder / "scores.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    target.mkdir()  # a release's files never change
    main(target, sys.argv[2], "--small" in sys.argv)
