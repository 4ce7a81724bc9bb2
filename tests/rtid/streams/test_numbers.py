"""The C number reader against Python's float()."""

import math
import random
from decimal import Decimal, localcontext

import numpy as np
import pytest

from rtid._core.text import TextParser


def parse(texts):
    return TextParser("nn", ";", ".", False).feed("".join(f"0;{text}\n" for text in texts).encode())[0][:, 1]


def assert_same_bits(texts):
    expected = np.array([float(text) for text in texts])
    expected[np.isinf(expected)] = np.nan
    wrong = np.flatnonzero(parse(texts).view(np.uint64) != expected.view(np.uint64))
    assert [texts[index] for index in wrong[:3]] == []


def random_doubles(count):
    values = np.random.default_rng(0).integers(0, 2**64, count, dtype=np.uint64).view(np.float64)
    return values[np.isfinite(values)].tolist()


@pytest.mark.parametrize("form", ["%r", "%.18e", "%.6g", "%.15g", "%.25e"])
def test_printed_doubles(form):
    assert_same_bits([form % value for value in random_doubles(30_000)])


def test_random_digits_at_every_scale():
    rng = random.Random(0)
    texts = []
    for _ in range(60_000):
        digits = str(rng.randrange(10 ** rng.randint(1, 30))).zfill(rng.randint(1, 25))
        point = rng.randint(0, len(digits))
        texts.append(f"{digits[:point]}.{digits[point:]}e{rng.randint(-360, 330)}")
    assert_same_bits(texts)


def test_exact_ties_and_their_neighbours():
    edges = [0.0, 5e-324, 1e-323, 2.225073858507201e-308, 2.0**53, 2.0**53 + 2, 1.0, 1e23]
    texts = []
    with localcontext(prec=1200):
        for value in edges + [abs(value) for value in random_doubles(1500)]:
            tie = (Decimal(value) + Decimal(math.nextafter(value, math.inf))) / 2
            texts += [str(tie), str(tie.next_plus()), str(tie.next_minus()), f"{tie:.18e}", f"{tie:f}"]
    assert_same_bits(texts)


def test_edges():
    largest = ["1.7976931348623157e308", "1.7976931348623158e308", "1.7976931348623159e308", "1e309"]
    assert_same_bits([*largest, "-0", "+.5", "5.", "0e999999999999", "1e-999999999999", "1e999999999999"])


def test_near_numbers_are_never_numbers():
    texts = ["1e", "1e+", ".", "-", "--1", "1.2.3", "0x10", "1 2", "1_000", "1,5", "e5", "1\0", "1f", "nan"]
    values = parse(texts)
    assert len(values) == len(texts)
    assert np.isnan(values).all()
