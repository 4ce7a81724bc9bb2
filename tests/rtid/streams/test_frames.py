"""The sender and the decoder, each against frames built from the documented format."""

import random
import struct
import zlib

import numpy as np
import pytest
from cobs import cobs
from numpy.testing import assert_array_equal

from pieces import Pieces, read
from rtid._core.frames import FrameSender
from rtid.errors import InputError

TABLE = np.random.default_rng(0).normal(size=(20_000, 2))
VERSION_1 = bytes.fromhex(
    "0002100101010440420f10712028646567292c7461752fb30d5a00"
    "00021101010103e80301010103c03f010106c0c7439e2700"
    "00031201010103d00701159a9999999999b93f9a9999999999c93f023307d200"
)


def frame(tag, sequence, clock, body):
    content = struct.pack("<BII", tag, sequence % 2**32, clock % 2**32) + body
    return b"\0" + cobs.encode(content + struct.pack("<I", zlib.crc32(content))) + b"\0"


def names(sequence=0, text=b"q (deg),tau", ticks_per_second=10**6):
    return frame(0x10, sequence, ticks_per_second, text)


def samples(count, sequence=0, time=0):
    return [frame(0x12, sequence + k, time + 1000 * k, TABLE[k].tobytes()) for k in range(count)]


def test_version_1_still_reads():
    reading = read(VERSION_1)
    assert (reading.layout.channels, reading.layout.units) == (("t", "q", "tau"), {"t": "s", "q": "deg"})
    assert_array_equal(reading.samples, [[0.001, 1.5, -2.0], [0.002, 0.1, 0.2]])


@pytest.mark.parametrize("wide", [True, False])
@pytest.mark.parametrize("channels", [1, 30, 31, 60, 61, 62, 255])
def test_the_sender_writes_the_format_and_every_bit_comes_back(channels, wide):
    kind = "<f8" if wide else "<f4"
    values = np.random.default_rng(channels).normal(size=(150, channels)).astype(kind)
    values[::3, ::5], values[1, 0], values[2, 0] = 0, -0.0, np.finfo(kind).smallest_subnormal
    text = ",".join(f"c{i}" for i in range(channels)).encode()
    sender = FrameSender(text, 1000)
    sent = b"".join(sender.send(0x01010101 + k, row.astype(float), wide) for k, row in enumerate(values))
    expected = b"".join(
        names(k, text, 1000) * (k % 100 == 0) + frame(0x11 + wide, k, 0x01010101 + k, row.tobytes())
        for k, row in enumerate(values)
    )
    unstuffed = [[cobs.decode(piece) for piece in data.split(b"\0")] for data in (sent, expected)]
    assert unstuffed[0] == unstuffed[1]
    for data in (sent, expected):
        assert read(data).samples[:, 1:].tobytes() == values.astype(float).tobytes()


def test_a_slow_sender_repeats_the_names_each_second():
    sender = FrameSender(b"q", 10)
    assert [names(k, b"q", 10) in sender.send(4 * k, np.ones(1), False) for k in range(4)] == [1, 0, 0, 1]


@pytest.mark.parametrize("text", [b"", b"a," * 255 + b"a", b"a" * 4001])
def test_the_sender_refuses_names_past_the_limits(text):
    with pytest.raises(ValueError, match="names"):
        FrameSender(text, 0)


@pytest.mark.parametrize("port", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_no_corrupted_frame_is_accepted_and_the_count_is_exact(seed, port):
    rng, frames = random.Random(seed), samples(len(TABLE))
    spoiled = {0, len(frames) - 1, *rng.sample(range(len(frames)), len(frames) // 100)}
    for k in spoiled:
        data = bytearray(frames[k])
        at, harm = rng.randrange(1, len(data) - 1), rng.randrange(3)
        if harm == 0:
            data[at] ^= rng.randrange(1, 256)
        elif harm == 1:
            del data[at : min(at + rng.randint(1, 9), len(data) - 1)]
        else:
            data.insert(at, rng.randrange(1, 256))
        frames[k] = bytes(data)
    reading = read(names() + b"".join(frames) + names(len(frames)), port, lambda: rng.randint(1, 500))
    kept = [k for k in range(len(frames)) if k not in spoiled]
    assert_array_equal(reading.samples, np.column_stack([np.array(kept) / 1000, TABLE[kept]]))
    assert reading.count("gap") == len(spoiled)


def test_joining_late_keeps_the_samples_before_the_names():
    frames = samples(60, sequence=40)
    reading = read(b"\xff\xfe" + b"".join(frames)[5:] + names(100) + frames[0][:9], sizes=lambda: 50)
    assert_array_equal(reading.samples[:, 1:], TABLE[1:60])
    assert (reading.count("rejected"), reading.count("gap")) == (2, 0)


def test_text_between_frames_costs_no_sample():
    reading = read(names() + b"debug 1,2\r\n".join(samples(300)) + b"x" * 10_000 + names(300), port=True)
    assert_array_equal(reading.samples[:, 1:], TABLE[:300])
    assert (reading.count("rejected"), reading.count("gap")) == (300, 0)


def test_wraps_are_told_from_a_restart():
    before = samples(10, 2**32 - 5, 2**32 - 3000)
    del before[4:6]
    reading = read(names(2**32 - 5) + b"".join(before + samples(3)[1:]))
    ticks = [2**32 - 3000 + 1000 * k for k in (0, 1, 2, 3, 6, 7, 8, 9)] + [1000, 2000]
    assert_array_equal(reading.samples[:, 0], np.array(ticks) / 1e6)
    events = [(event.kind, event.row, event.count) for event in reading.events]
    assert events == [("gap", 4, 2), ("restart", 8, 1), ("gap", 8, 1)]


@pytest.mark.parametrize(("unit", "channels"), [(0, ("time", "q")), (1, ("device_time", "time", "q"))])
def test_a_clock_among_the_channels(unit, channels):
    assert read(names(0, b"time,q", unit) + samples(1)[0]).layout.channels == channels


def test_other_names_end_the_run_after_the_rows_before_them():
    source = Pieces(names() + b"".join(samples(5)) + names(0, b"a,b") + samples(1)[0], True, lambda: 9999)
    source.open()
    assert len(source.read().samples) == 5
    with pytest.raises(InputError, match="other channels"):
        source.read()


@pytest.mark.parametrize(
    ("data", "cause"), [(samples(1)[0], "none that names"), (frame(0x20, 0, 0, b"q"), "version 2")]
)
def test_refusals(data, cause):
    with pytest.raises(InputError, match=cause):
        read(data)
