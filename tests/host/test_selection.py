"""Which channels and rows reach the identifier, and in what order with the events."""

import numpy as np
import pytest

from rtid.errors import InputError
from rtid.models.physical.family import Physical
from rtid.streams.source import Block, Layout, StreamEvent
from rtid_host.config.channels import select
from rtid_host.config.settings import ChannelSettings, StreamSettings
from rtid_host.run.feed import feed
from rtid_host.run.stopping import Stop

PHYSICAL = ("position", "input")


def chosen(channels, axes=1, layout=None, **settings):
    layout = Layout(tuple(channels.split(",")), **(layout or {}))
    return select(Stored, layout, ChannelSettings(**settings), Physical, axes)


def test_usual_names_need_no_flag_in_any_case():
    assert chosen("TAU2,Q1,Time,q2,tau1", 2).columns == {"position": [1, 3], "input": [4, 0], "time": [2]}


def test_an_exact_name_beats_another_case_and_a_number():
    roles = {"position": ("v",), "input": ("1",)}
    assert chosen("V,v,1,x", roles=roles, time="4").columns == {"position": [1], "input": [2], "time": [3]}


def test_stated_units_become_si_and_a_scale_multiplies_them():
    units = {"units": {"t": "ms", "q": "deg"}}
    row = np.array([[500.0, 180.0, 3.0]])
    selection = chosen("t,q,tau", layout=units, scales={"TAU": -2})
    signals = selection.by_role(selection.gather(row))
    assert [signals[role].item() for role in ("time", *PHYSICAL)] == pytest.approx([0.5, np.pi, -6])
    assert chosen("t,q,tau", layout=units, scales={"q": 2}).gather(row)[0, 1] == pytest.approx(2 * np.pi)


def test_the_clock_is_the_flag_then_the_channel_then_the_sources_rate():
    assert "time" not in chosen("t,q,tau", rate=50).columns
    assert chosen("t,q,tau", layout={"rate": 20}).rate is None
    assert chosen("q,tau", layout={"rate": 20}).rate == 20


def test_a_name_that_two_channels_share_needs_a_number():
    with pytest.raises(InputError, match="its number, 2 or 3"):
        chosen("t,q,q,tau")
    assert chosen("t,q,q,tau", roles={"position": ("3",)}).settings.roles["position"] == ("3",)


class Stored:
    name = "run.csv"

    def __init__(self, time, size, events=()):
        rows = np.column_stack([time, np.arange(len(time)), time])
        self.blocks = []
        for at in range(0, len(rows), size):
            here = [StreamEvent(kind, kind, row - at, 7) for row, kind in events if at <= row < at + size]
            self.blocks.append(Block(rows[at : at + size], tuple(here)))

    def read(self):
        return self.blocks.pop(0) if self.blocks else None


class Log(list):
    def update_many(self, position, **_):
        self.extend(position[:, 0].tolist())

    def note_stream(self, kind, count, message):
        self.append((kind, count))


def fed(source, rate=None, **stream):
    log = Log()
    feed(source, chosen("t,q,tau", rate=rate), StreamSettings(**stream), log, Stop(), lambda: None)
    return [each for each in log if each != ("clock-rate", 0) and each != ("bad-time", 1)]


TICKS = np.arange(1000) / 1000


@pytest.mark.parametrize("size", [1, 7, 300, 5000])
@pytest.mark.parametrize(
    ("time", "settings", "rows"),
    [
        (TICKS, {"duration": 0.3}, range(300)),
        (TICKS + 1.7e9, {"duration": 0.3}, range(300)),
        (TICKS, {"duration": 0.3, "rate": 100}, range(30)),
        (TICKS, {"start": 10, "stop": 20}, range(10, 20)),
        (TICKS, {"start": 100, "duration": 0.25}, range(100, 350)),
        (np.delete(TICKS, range(250, 400)), {"duration": 0.3}, range(250)),
        (np.where(TICKS == 0.1, np.nan, TICKS), {"duration": 0.3}, range(300)),
        (np.where(TICKS == 0.1, 9e9, TICKS), {"duration": 0.3}, range(300)),
        (np.tile(TICKS[:200], 3), {"duration": 0.3}, range(301)),
    ],
)
def test_the_window_is_exact_whatever_the_block_size(size, time, settings, rows):
    assert fed(Stored(time, size), **settings) == list(rows)


def test_a_run_does_not_wait_for_a_row_past_its_duration():
    source = Stored(TICKS, 100)
    fed(source, duration=0.3)
    assert len(source.blocks) == 7


@pytest.mark.parametrize("size", [1, 3, 100])
def test_events_keep_their_place_among_the_rows(size):
    events = [(0, "rejected"), (2, "gap"), (3, "restart"), (3, "rejected"), (4, "damaged"), (5, "gap")]
    assert fed(Stored(TICKS[:9], size, events), start=1, stop=5) == [
        *(1, ("gap", 7), 2, ("restart", 7)),
        *(("rejected", 7), 3, ("damaged", 7), 4),
    ]
