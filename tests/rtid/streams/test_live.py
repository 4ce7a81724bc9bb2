"""Serial ports, on pseudo-terminals, and standard input."""

import contextlib
import errno
import itertools
import os
import random
import re
import select
import socket
import subprocess
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
import serial
from numpy.testing import assert_array_equal

from reading import drain, read_all
from rtid.errors import InputError
from rtid.streams import port_sharing, reconnecting, serial_port
from rtid.streams.serial_port import SerialSource
from rtid.streams.source import Layout
from rtid.streams.stdin import StdinSource

TABLE = np.random.default_rng(0).normal(size=(5000, 3))
TEXT = b"t,q,tau\r\n" + "".join(f"{a!r},{b!r},{c!r}\r\n" for a, b, c in TABLE.tolist()).encode()


@pytest.fixture
def port_is_open(monkeypatch):
    """Opening a port discards what was sent before, so a rig must wait for this."""
    opened, connect = threading.Event(), serial.serial_for_url

    def connect_and_tell(*args, **kwargs):
        port = connect(*args, **kwargs)
        really_open = port.open
        port.open = lambda: (really_open(), opened.set())
        return port

    monkeypatch.setattr(serial, "serial_for_url", connect_and_tell)
    return opened


@pytest.fixture
def rig(port_is_open):
    pytest.importorskip("termios", reason="pseudo-terminals need POSIX")
    master, slave = os.openpty()
    stop, threads = threading.Event(), []
    with open(master, "wb") as wire:

        def send(pieces, pause=0.0):
            def run():
                port_is_open.wait(10)
                for piece in pieces:
                    wire.write(piece)
                    wire.flush()
                    if stop.wait(pause):
                        return

            threads.append(threading.Thread(target=run, daemon=True))
            threads[-1].start()
            return threads[-1]

        yield SimpleNamespace(port=os.ttyname(slave), send=send, unplug=wire.close)
        stop.set()
        for thread in threads:
            thread.join(5)
    os.close(slave)


def test_unplugging_in_mid_line_loses_nothing(rig):
    sender = rig.send([TEXT + b"0.1,0.2,0."])
    source = SerialSource(rig.port)
    layout = source.open()
    sender.join(10)  # the whole stream arrives although nobody calls read()
    time.sleep(0.3)
    rig.unplug()
    reading = drain(source, layout)
    assert (layout.channels, layout.live) == (("t", "q", "tau"), True)
    assert_array_equal(reading.samples, TABLE)
    assert reading.count("rejected") == 1


def test_a_slow_rig_opens_and_an_idle_one_gives_empty_blocks(rig):
    rig.send([b"Calibrating 1\n" * 12, *[b"1.5\t2.5\n"] * 15], pause=0.03)
    with contextlib.closing(SerialSource(rig.port)) as source:
        assert source.open().channels == ("1", "2")
        rows = 0
        while rows < 15:
            rows += len(source.read().samples)
        assert source.read().samples.shape == (0, 2)


@pytest.mark.parametrize(
    "alphabet", [bytes(range(256)), b"\x00\x80\xf8", b"fx~"], ids=["any", "high", "ascii"]
)
def test_a_wrong_baud_rate_is_named(rig, monkeypatch, alphabet):
    monkeypatch.setattr(serial_port, "_GARBAGE_PATIENCE", 0.4)
    rng = random.Random(0)
    rig.send((bytes(rng.choices(alphabet, k=50)) for _ in range(1000)), pause=0.02)
    with pytest.raises(InputError, match=r"(?s)9600 baud.*--baud.*250000, 500000.*1000000"):
        SerialSource(rig.port, baud=9600).open()


def test_a_silent_port(rig):
    with pytest.raises(InputError, match=r"(?s)sent nothing.*--dtr off"):
        SerialSource(rig.port, patience=0.1).open()


def test_a_busy_port(rig):
    with serial.Serial(rig.port, exclusive=True), pytest.raises(InputError, match="is busy"):
        SerialSource(rig.port).open()


def test_a_port_that_another_program_reads_is_refused(rig):
    with open(rig.port, "rb", opener=no_terminal) as port, subprocess.Popen(["cat"], stdin=port) as other:
        try:
            with pytest.raises(InputError, match=rf"is busy: cat \(process {other.pid}\)"):
                SerialSource(rig.port).open()
        finally:
            other.kill()


def test_a_program_that_only_writes_to_the_port_may_stay(rig):
    with open(rig.port, "wb", opener=no_terminal) as port:
        writer = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=port)
    with writer:
        assert port_sharing.other_reader(rig.port) is None


def no_terminal(path, flags):
    return os.open(path, flags | os.O_NOCTTY)


@pytest.mark.parametrize("in_pyserial", [False, True])
def test_bytes_that_an_unseen_reader_takes_give_a_warning(rig, monkeypatch, in_pyserial):
    read, calls = serial.Serial.read, itertools.count()

    def robbed(port, size):
        if next(calls) != 1:
            return read(port, size)
        os.read(port.fileno(), 100)
        if in_pyserial:
            raise serial.SerialException("device reports readiness to read but returned no data")
        return b""

    monkeypatch.setattr(serial.Serial, "read", robbed)
    rig.send([TEXT[:30_000]])
    with contextlib.closing(SerialSource(rig.port)) as source:
        source.open()
        (warning,) = (event for event in source.read().events if event.kind == "warning")
    assert "Another program is reading" in warning.message


def test_later_programs_are_kept_out_until_the_port_is_closed(rig, monkeypatch):
    import fcntl

    def is_locked():
        return any(fcntl.ioctl(watcher, 0x80045440, bytes(4)))  # TIOCGEXCL, since root may open it anyway

    monkeypatch.setattr(port_sharing, "PSEUDO_TERMINAL", re.compile("none"))  # as if it were an adapter
    monkeypatch.setattr(port_sharing, "other_reader", lambda port: None)
    rig.send([TEXT[:30_000]])
    with open(rig.port, "wb", opener=no_terminal) as watcher:
        with contextlib.closing(SerialSource(rig.port)) as source:
            source.open()
            assert is_locked()
        assert not is_locked()


def test_windows_is_asked_for_a_large_buffer(rig, monkeypatch):
    """A stand-in for the method that pyserial has only there."""
    asked = []

    def set_buffer_size(port, rx_size=4096, tx_size=None):
        asked.append((port.is_open, rx_size))

    monkeypatch.setattr(serial.Serial, "set_buffer_size", set_buffer_size, raising=False)
    with pytest.raises(InputError, match="sent nothing"):
        SerialSource(rig.port, patience=0).open()
    assert asked == [(True, 1 << 20)]


class Plugged:
    name = "port"

    def __init__(self, layout):
        self.open, self.read, self.close = lambda: layout, lambda: None, lambda: None


@pytest.mark.parametrize(
    ("later", "cause"),
    [
        ([Layout(("q", "tau"), {"q": "rad"})], "q in rad in place of deg"),
        ([Layout(("1", "2")), Layout(("q", "tau"))], "q in no unit in place of deg"),
        ([Layout(("q", "tau"), {"q": "deg"}), Layout(("tau", "q"))], "the channels tau, q"),
    ],
)
def test_a_replug_with_other_units_stops_the_run(monkeypatch, later, cause):
    monkeypatch.setattr(reconnecting, "RETRY", 0.001)
    layouts = iter([Layout(("q", "tau"), {"q": "deg"}), *later])
    with pytest.raises(InputError, match=f"came back with {cause}"):
        read_all(reconnecting.Reconnecting(lambda: Plugged(next(layouts)), 1))
    assert not list(layouts)


def test_a_missing_port_lists_the_others(tmp_path, monkeypatch):
    monkeypatch.setattr(serial_port.list_ports, "comports", lambda: [SimpleNamespace(device="/dev/ttyACM7")])
    with pytest.raises(InputError, match=r"does not exist.*/dev/ttyACM7"):
        SerialSource(str(tmp_path / "ttyUSB0")).open()


def test_a_forbidden_port(monkeypatch):
    def refuse(*args, **kwargs):
        raise serial.SerialException(errno.EACCES, "could not open port")

    monkeypatch.setattr(serial, "serial_for_url", refuse)
    with pytest.raises(InputError, match="may not be opened by this user"):
        SerialSource("rig").open()


def test_a_socket_keeps_what_its_server_sends_at_once(monkeypatch):
    connect = socket.create_connection

    def connect_slowly(*args, **kwargs):
        client = connect(*args, **kwargs)
        select.select([client], [], [], 10)
        return client

    monkeypatch.setattr(socket, "create_connection", connect_slowly)
    with socket.create_server(("127.0.0.1", 0)) as server:

        def serve():
            with server.accept()[0] as client:
                client.sendall(TEXT)

        threading.Thread(target=serve, daemon=True).start()
        reading = read_all(SerialSource(f"socket://127.0.0.1:{server.getsockname()[1]}"))
    assert reading.layout.channels == ("t", "q", "tau")
    assert_array_equal(reading.samples, TABLE)


def test_a_redirected_file(tmp_path):
    (tmp_path / "run.csv").write_bytes(TEXT.rstrip())
    with (tmp_path / "run.csv").open("rb") as file:
        reading = read_all(StdinSource(file.fileno()))
    assert not reading.layout.live
    assert_array_equal(reading.samples, TABLE)


def test_an_idle_pipe_gives_empty_blocks_and_keeps_its_first_row():
    out, into = os.pipe()
    os.write(into, b"1,2\n" * 12)
    source = StdinSource(out)
    layout = source.open()
    assert [len(source.read().samples) for _ in range(2)] == [12, 0]
    os.write(into, b"3,4")
    os.close(into)
    assert_array_equal(drain(source, layout).samples, [[3, 4]])
    os.close(out)
