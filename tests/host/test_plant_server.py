import queue
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
import serial

from rtid_host.plants import text
from rtid_host.plants.gimbal import Gimbal
from rtid_host.plants.plant import Sampling
from rtid_host.plants.ports import LoopbackPort, open_port
from rtid_host.plants.server import Server

HEADER = b"t,q1,q2,tau1,tau2\n"
both_ports = pytest.mark.parametrize("make_port", [open_port, LoopbackPort])


@contextmanager
def served(port, rate, duration):
    stop, notes = threading.Event(), queue.Queue()

    def serve():
        with closing(port):
            return Server(Gimbal(Sampling(rate=rate)), port, stop, notes.put).run(duration)

    with ThreadPoolExecutor(1) as pool:
        try:
            yield pool.submit(serve), notes
        finally:
            stop.set()


def expected(rate, rows):
    return HEADER + text.lines(Gimbal(Sampling(rate=rate)).advance(rows))


@both_ports
def test_a_reader_gets_every_byte(make_port):
    port, whole = make_port(), expected(1000, 300)
    with served(port, 1000, 0.3) as (sent, _), serial.serial_for_url(port.name, timeout=20) as reader:
        assert reader.read(len(whole)) == whole
        assert sent.result(20) == 300


@pytest.mark.parametrize(("rows", "note"), [(5000, "is not reading"), (20, "the last rows")])
def test_the_plant_waits_for_a_stalled_reader_and_says_so(rows, note):
    port, whole = open_port(), expected(10_000, rows)
    with served(port, 10_000, rows / 10_000) as (_, notes), serial.Serial(port.name, timeout=20) as reader:
        assert note in notes.get(timeout=20)
        assert reader.read(len(whole)) == whole


@both_ports
def test_the_next_reader_gets_the_header_again(make_port):
    port = make_port()
    with served(port, 1000, None) as (_, notes):
        for _ in range(2):
            with serial.serial_for_url(port.name, timeout=20) as reader:
                assert reader.read(len(HEADER)) == HEADER
            assert "Waiting for the next" in notes.get(timeout=20)
