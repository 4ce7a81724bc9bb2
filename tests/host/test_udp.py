"""UDP, with real sockets on loopback."""

import select
import socket
import threading
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from rtid.errors import InputError
from rtid.streams import datagrams, silence, udp
from rtid.streams.udp import UdpSource
from rtid_host.plants.text import lines
from rtid_host.sources import open_source
from wires import recorded_rows, swinging, wait_for

HEADER, rows_at = swinging(250)
ROWS = rows_at(np.arange(1000))
LINES = lines(ROWS).splitlines()


def new_socket():
    made = socket.socket(type=socket.SOCK_DGRAM)
    made.bind(("127.0.0.1", 0))
    return made


class Rig:
    """Sends `first` as soon as rtid listens."""

    def __init__(self):
        with new_socket() as free:
            self.address = free.getsockname()
        self.spec, self.socket, self.first = f"udp://:{self.address[1]}", new_socket(), []

    def send(self, packets, sender=None):
        for packet in packets:
            (sender or self.socket).sendto(packet, self.address)


@pytest.fixture
def rig(monkeypatch):
    rig, connect = Rig(), UdpSource._connect
    monkeypatch.setattr(UdpSource, "_connect", lambda source: (connect(source), rig.send(rig.first)))
    monkeypatch.setattr(datagrams, "HANDOVER", 0.1)
    with rig.socket:
        yield rig


def read_until(source, last):
    """The rows up to this one, and each event with the number of its row."""
    rows, events = [], []

    def arrived():
        block = source.read()
        events.extend((len(rows) + event.row, event) for event in block.events)
        rows.extend(block.samples.tolist())
        return rows and rows[-1] == list(last)

    wait_for(arrived)
    return np.array(rows), events


def batches(items, size):
    return [items[at : at + size] for at in range(0, len(items), size)]


FORMS = {
    "no line ends": [HEADER.strip(), *LINES[:220]],
    "line ends": [HEADER, *(line + b"\r\n" for line in LINES[:220])],
    "C strings": [line + b"\0" for line in [HEADER.strip(), *LINES[:220]]],
    "joined rows": [b"\n".join(batch) for batch in batches([HEADER.strip(), *LINES[:220]], 7)],
    "a stream cut anywhere": batches(HEADER + lines(ROWS[:220]), 97),
    "no header": LINES[:220],
    "labels": [b"t:%s,q:%s,tau:%s" % tuple(line.split(b",")) for line in LINES[:220]],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_row_is_read_from_the_first_on(rig, form):
    rig.first = FORMS[form]
    with closing(open_source(rig.spec)) as source:
        layout = source.open()
        rows, events = read_until(source, ROWS[219])
    assert (layout.channels, layout.live) == (
        ("1", "2", "3") if form == "no header" else ("t", "q", "tau"),
        True,
    )
    assert_array_equal(rows, ROWS[:220])
    assert events == []


def test_an_indented_json_object_becomes_one_line():
    assert datagrams.WholeLines().add(b'{\n "t": 1,\n "q": 2\n}', 0) == b'{  "t": 1,  "q": 2 }\n'


@pytest.mark.parametrize("size", [37, 1400])
def test_frames_pass_unchanged(rig, rtid, tmp_path, size):
    rtid("simulate", "gimbal", "--wire", "frames", "--duration", 0.05, "--out", "run.bin")
    rig.first = batches((tmp_path / "run.bin").read_bytes(), size)
    with closing(open_source("run.bin")) as file, closing(open_source(rig.spec)) as source:
        assert source.open().channels == file.open().channels
        expected = file.read().samples
        rows, events = read_until(source, expected[-1])
    assert_array_equal(rows, expected)
    assert events == []


def test_a_second_sender_is_left_out_with_a_warning(rig):
    rig.first = LINES[:220]
    with closing(open_source(rig.spec)) as source, new_socket() as other:
        source.open()
        for line in LINES[220:260]:
            rig.send([b"9,9,9"], other)
            rig.send([line])
        rows, ((_, event),) = read_until(source, ROWS[259])
        assert (event.kind, f"127.0.0.1:{other.getsockname()[1]}" in event.message) == ("warning", True)
    assert_array_equal(rows, ROWS[:260])


@pytest.mark.parametrize("rows_a_socket", [1, 20])
def test_a_rig_that_comes_back_from_another_port_is_followed(rig, rows_a_socket):
    rig.first = LINES[:220]
    senders = [new_socket() for _ in range(20 // rows_a_socket)]
    with closing(open_source(rig.spec)) as source:
        source.open()
        for sender, batch in zip(senders, batches(LINES[220:240], rows_a_socket), strict=True):
            with sender:
                rig.send(batch, sender)
        rows, events = read_until(source, ROWS[239])
    assert_array_equal(rows, ROWS[:240])
    assert [(row, event.kind) for row, event in events] == [(220, "note")]


def test_datagrams_that_the_kernel_drops_are_a_gap_in_its_place(rig, monkeypatch):
    reading, read = threading.Lock(), UdpSource._next_datagram

    def next_datagram(source):
        with reading:
            return read(source)

    monkeypatch.setattr(UdpSource, "_next_datagram", next_datagram)
    rig.first = [b"\n".join(LINES[:219]) + b"\n"]
    with closing(open_source(rig.spec)) as source:
        source.open()
        assert source._socket.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) > 212_992  # Linux's default
        read_until(source, ROWS[218])
        source._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 20_000)
        with reading:
            rig.send([b"\n".join(LINES[:219]) + b"\n"] * 50)
        rows, _ = read_until(source, ROWS[218])
        wait_for(lambda: not select.select([source._socket], [], [], 0)[0])
        rig.send([LINES[999]])
        later, ((row, event),) = read_until(source, ROWS[999])
    assert (event.kind, row) == ("gap", len(later) - 1)
    assert event.count == 50 * 219 - (len(rows) + len(later) - 1) > 0


def test_silence_is_said_and_so_is_its_end(rig, monkeypatch):
    rig.first = LINES[:220]
    with closing(open_source(rig.spec)) as source:
        source.open()
        read_until(source, ROWS[219])
        monkeypatch.setattr(silence, "SILENT_AFTER", 0)
        assert [event.kind for event in source.read().events] == ["disconnected"]
        rig.send([LINES[220]])
        assert [(row, event.kind) for row, event in read_until(source, ROWS[220])[1]] == [(0, "reconnected")]


def test_a_run_is_recorded_and_replayed(rig, rtid, tmp_path):
    rig.first = [HEADER, *(b"\n".join(batch) + b"\n" for batch in batches(LINES, 20))]
    live = rtid("identify", rig.spec, "--model", "axis", "--duration", 4, "--record", "run.mcap", "--json")
    assert live["parameters"]["inertia"]["value"] == pytest.approx(2, rel=0.01)
    assert_array_equal(recorded_rows(tmp_path / "run.mcap"), ROWS)
    assert rtid("replay", "run.mcap", "--json")["reproduced"]


def test_without_a_host_it_listens_on_loopback_only(rig):
    rig.first = LINES[:220]
    with closing(open_source(rig.spec)) as source:
        source.open()
        assert source._socket.getsockname() == rig.address


def test_each_refusal_names_its_cause(rig, monkeypatch):
    monkeypatch.setattr(udp, "PATIENCE", 0.1)
    with pytest.raises(InputError, match="is busy"):
        open_source(f"udp://127.0.0.1:{rig.socket.getsockname()[1]}").open()
    with pytest.raises(InputError, match=r"(?s)Nothing came.*0\.0\.0\.0"):
        open_source(rig.spec).open()
    rig.first = [row.tobytes() for row in ROWS[1:100]]
    with pytest.raises(InputError, match="neither text nor rtid frames"):
        open_source(rig.spec).open()
    for spec in ("udp://", "udp://localhost", "udp://:0", "udp://:70000"):
        with pytest.raises(InputError, match="is not udp://HOST:PORT"):
            open_source(spec)
