"""Headers that repeat, change, come late or follow junk; twins; stamps in two columns."""

import time

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pieces import Pieces, read
from reading import drain
from rtid.errors import InputError

TABLE = np.array([[1000 * k, (k * 37 % 101 - 50) / 8, k % 7 - 3] for k in range(300)])
HEADER = b"t (us),q (deg),tau\r\n"
NAMED = (("t", "q", "tau"), {"t": "us", "q": "deg"})


def rows(*columns, separator=","):
    table = TABLE[:, columns or [0, 1, 2]]
    return "".join(separator.join(f"{x:g}" for x in row) + "\r\n" for row in table.tolist()).encode()


def kinds(reading):
    return {event.kind for event in reading.events}


@pytest.mark.parametrize("port", [True, False])
@pytest.mark.parametrize("heading", [HEADER, b"# " + HEADER, b"t,q,tau\nus,deg,\n"])
def test_a_repeated_header_is_no_fault(heading, port):
    reading = read((heading + rows()) * 3, port)
    assert_array_equal(reading.samples, np.tile(TABLE, (3, 1)))
    assert reading.events == []


@pytest.mark.parametrize("size", [7, 1 << 18])
@pytest.mark.parametrize("port", [True, False])
def test_moved_columns_are_followed_by_name(port, size):
    data = (
        HEADER
        + rows()
        + b"tau,t (us),q (deg)\n"
        + rows(2, 0, 1)
        + b"t (us),x,q (deg),tau\n"
        + rows(0, 2, 1, 2)
    )
    reading = read(data + b"1,2,,3\n" + HEADER + rows(), port, lambda: size)
    assert_array_equal(reading.samples, [*TABLE, *TABLE, *TABLE, [1, np.nan, 3], *TABLE])
    assert reading.count("note") == 3
    assert "left out: x" in reading.messages
    assert "line 904 has no finite value for channel q" in reading.messages


@pytest.mark.parametrize("port", [True, False])
@pytest.mark.parametrize(
    ("first", "second"),
    [
        (HEADER, b"t (us),q (rad),tau\n"),
        (HEADER * 2, b"t (ms),q (deg),tau\n"),
        (HEADER, b"t (us),q,tau\n"),
        (HEADER, b"t (us),dq (deg),tau\n"),
        (HEADER, b"time,angle,current\n"),
        (HEADER, b"t (us),tau\n"),
        (HEADER, b"\xff\x00ets\xfft (us),q (rad),tau\n"),
        (b"t,q,tau\ns,deg,Nm\n", b"t,q,tau\ns,rad,Nm\n"),
        (b"\nq,u,v\n", b"dq,u,v\n"),
    ],
)
def test_other_names_or_units_stop_the_run_after_the_rows_before(first, second, port):
    source = Pieces(first + rows() + second + rows(), port, lambda: 1 << 18)
    source.open()
    assert_array_equal(source.read().samples, TABLE)
    with pytest.raises(InputError, match=r"line 30\d of rig has (another header|other units).*\nTry: "):
        drain(source, None)


def test_a_garbled_repeat_is_noise_unless_it_comes_again():
    start, odd = (HEADER + rows()) * 2, b"t (us),q (deg),tbu\n" + rows()
    reading = read(start + odd + HEADER + rows(), port=True)
    assert (len(reading.samples), reading.count("rejected")) == (1200, 1)
    with pytest.raises(InputError, match="another header"):
        read(start + odd * 2, port=True)


def test_a_summary_below_the_table_is_no_row():
    reading = read(HEADER + rows() + b"mean,least,most\n1,2,3\n")
    assert_array_equal(reading.samples, TABLE)
    assert kinds(reading) == {"warning"}


@pytest.mark.parametrize("message", [b"tau is saturated", b"Motor now enabled", b"q"])
def test_a_message_between_spaces_is_no_header(message):
    table = rows(separator=" ")
    assert read(b"t q tau\n" + table + message + b"\n" + table, port=True).count("rejected") == 1


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize(
    "junk",
    [b"\xff\xfe\x00", b"\xe0l\x8c,\x02|rl", b"entry 0x4008064c", b"boot\n12,3.", b"\xff\n\xfc", b"Wait..."],
)
def test_a_header_joined_to_junk(junk, repeats):
    reading = read(junk + (HEADER + rows()) * repeats + b"\xff\x00" + HEADER + rows(), port=True)
    assert (reading.layout.channels, reading.layout.units) == NAMED
    assert_array_equal(reading.samples, np.tile(TABLE, (repeats + 1, 1)))


@pytest.mark.parametrize("port", [True, False])
@pytest.mark.parametrize("cut", [1, 2, 3, 6, 7, 9, 19, 25, 5000])
def test_a_stream_joined_at_any_moment_gets_its_names(cut, port):
    reading = read(((HEADER + rows() * 3) * 3)[cut:], port, lambda: 500)
    assert (reading.layout.channels, reading.layout.units) == NAMED
    assert_array_equal(reading.samples[-2000:], np.tile(TABLE, (7, 1))[-2000:])
    assert reading.count("rejected") <= 1
    assert not kinds(reading) & {"restart", "warning"}


@pytest.mark.parametrize("rate", [200, 1000])
@pytest.mark.parametrize("header", [HEADER, b""])
def test_a_live_port_waits_for_a_repeated_header_and_no_longer(monkeypatch, rate, header):
    lines = (rows() * 20).splitlines(keepends=True)
    data = b"".join(header * (k % rate == rate - 1) + line for k, line in enumerate(lines))
    source = Pieces(data, True, lambda: 16 * rate // 50)
    source._live = True
    monkeypatch.setattr(time, "monotonic", lambda: source._received / (16 * rate))
    layout = source.open()
    assert time.monotonic() < (1.5 if header else 2.8)
    assert layout.channels == (NAMED[0] if header else ("1", "2", "3"))
    assert len(drain(source, layout).samples) == len(lines) - 1


def test_twins_share_their_name_unless_their_units_differ_or_they_are_copies():
    assert read(b"t,q,q\n" + rows()).layout.channels == ("t", "q", "q")
    assert read(b"t,q,t,u\n" + rows(0, 1, 0, 2)).layout.channels == ("t", "q", "t_3", "u")
    assert read(b"t,q,q [rad]\n" + rows()).layout.channels == ("t", "q_2", "q [rad]")
    for heading in (b"t,q [deg],q [rad]\n", b"t,q,q\n,deg,rad\n"):
        layout = read(heading + rows()).layout
        assert (layout.channels, layout.units) == (
            ("t", "q [deg]", "q [rad]"),
            {"q [deg]": "deg", "q [rad]": "rad"},
        )


@pytest.mark.parametrize("port", [True, False])
def test_a_short_header_leaves_the_columns_their_numbers(port):
    reading = read(b"\n" + (b"Temp,Press\n" + rows()) * 2, port)
    assert reading.layout.channels == ("1", "2", "3")
    assert_array_equal(reading.samples, [*TABLE, *TABLE])
    assert kinds(reading) - {"restart"} == {"warning"}


@pytest.mark.parametrize(
    ("heading", "form", "start"),
    [
        ("", "{s},{ns},,j1,{q}", 1_700_000_000),
        ("", "{s},{ns},{q}", 12),
        ("", "{s} {us} {q}", 1_700_000_000),
        ("stamp.sec,stamp.nanosec,q\n", "{s},{ns},{q}", 0),
        ("nsecs,secs,q\n", "{ns},{s},{q}", 1_700_000_000),
        ("", '{{"header": {{"stamp": {{"sec": {s}, "nanosec": {ns}}}}}, "q": {q}}}', 1_700_000_000),
    ],
)
def test_seconds_and_their_parts_make_a_clock_after_the_other_channels(heading, form, start):
    stamps = [divmod(250 + k, 1000) for k in range(900)]
    lines = (form.format(s=start + s, ns=ms * 10**6, us=ms * 1000, q=ms / 8) + "\n" for s, ms in stamps)
    reading = read(heading + "".join(lines))
    assert (reading.layout.channels[-1:], reading.layout.units) == (("t",), {"t": "s"})
    assert_allclose(reading.samples[:, -1], 0.25 + np.arange(900) / 1000, rtol=1e-15)


@pytest.mark.parametrize("form", ["{s},{k},1.5", "7,{big},1.5", "{s},{big},1.5"])
def test_a_counter_beside_seconds_is_no_part_of_them(form):
    lines = (form.format(s=1_700_000_000 + k // 200, k=k, big=10**7 + 5000 * k) + "\n" for k in range(900))
    assert read("".join(lines)).layout.channels == ("1", "2", "3")
