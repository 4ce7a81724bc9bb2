"""ANFIS: checks the size of a rule base, and writes it as the kernel's configuration."""

from typing import Any

from rtid import checks, limits


def anfis_config(inputs: int, outputs: int, rules: int, seed: int) -> dict[str, Any]:
    most = max(limits.SERIES_TERMS // (inputs + 1), 1)
    return {
        "inputs": inputs,
        "outputs": outputs,
        "rules": checks.whole(f"The number of rules on {inputs} inputs", rules, 1, most),
        "seed": checks.whole("seed", seed, 0, 2**32 - 1),
    }
