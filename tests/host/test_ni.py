"""NI's real Python client against a stand-in for its gRPC device server. No driver or device takes part."""

import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pytest
from nidaqmx._stubs import nidaqmx_pb2 as messages
from nidaqmx._stubs import nidaqmx_pb2_grpc as service
from numpy.testing import assert_array_equal

from rtid.streams import ni
from wires import recorded_rows, swinging

CHOSEN_RATE = 1024.0
CONTINUOUS = 10123
AXIS = ["--model", "axis", "--position", "ai0", "--input", "ai1", "--rate", 1000]
_, rows_at = swinging(CHOSEN_RATE)


class Device(service.NiDAQmxServicer):
    def __init__(self):
        self.faults = {}  # NI's error codes, by the number of the read or by "start"
        self.row = self.reads = 0
        self.running = self.cleared = False

    def fail(self, key, context):
        if code := self.faults.get(key):
            context.set_trailing_metadata([("ni-error", str(code))])
            context.abort(grpc.StatusCode.UNKNOWN, "The device says no.")

    def CreateTask(self, request, context):
        return messages.CreateTaskResponse(task={"name": "task"}, new_session_initialized=True)

    def CreateAIVoltageChan(self, request, context):
        self.channels = request
        return messages.CreateAIVoltageChanResponse()

    def CfgSampClkTiming(self, request, context):
        self.timing = request
        return messages.CfgSampClkTimingResponse()

    def GetTimingAttributeDouble(self, request, context):
        return messages.GetTimingAttributeDoubleResponse(value=CHOSEN_RATE)

    def GetTaskAttributeString(self, request, context):
        names = request.attribute_raw == messages.TASK_ATTRIBUTE_CHANNELS
        return messages.GetTaskAttributeStringResponse(value="Dev1/ai0, Dev1/ai1" if names else "task")

    def GetChanAttributeString(self, request, context):
        return messages.GetChanAttributeStringResponse(value="Dev1/ai0")

    def StartTask(self, request, context):
        self.fail("start", context)
        self.running = True
        return messages.StartTaskResponse()

    def StopTask(self, request, context):
        return messages.StopTaskResponse()

    def ClearTask(self, request, context):
        self.cleared = True
        return messages.ClearTaskResponse()

    def ReadAnalogF64(self, request, context):
        assert self.running
        time.sleep(0.004)
        self.reads += 1
        if self.reads in self.faults:
            self.running, self.row = False, self.row + 777
        self.fail(self.reads, context)
        count = request.num_samps_per_chan
        rows = rows_at(np.arange(self.row, self.row + count))[:, 1:]
        self.row += count
        return messages.ReadAnalogF64Response(read_array=rows.T.ravel(), samps_per_chan_read=count)


@pytest.fixture
def device():
    device, server = Device(), grpc.server(ThreadPoolExecutor(2))
    service.add_NiDAQmxServicer_to_server(device, server)
    device.spec = f"ni://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}/Dev1/ai0:1"
    server.start()
    yield device
    server.stop(0).wait()


@pytest.mark.parametrize("code", [-200279, -200361, -200010])
def test_an_overrun_is_a_counted_gap_at_the_rate_that_the_device_chose(
    rtid, device, monkeypatch, tmp_path, code
):
    monkeypatch.setattr(ni, "monotonic", lambda: device.row / CHOSEN_RATE)  # it runs faster than real time
    device.faults[31] = code
    live = rtid(
        "identify", f"{device.spec}?range=2", *AXIS, "--duration", 6, "--record", "run.mcap", "--json"
    )
    assert (device.timing.rate, device.timing.sample_mode_raw) == (1000, CONTINUOUS)
    assert (device.channels.physical_channel, device.channels.max_val) == ("Dev1/ai0:1", 2)
    assert device.cleared
    assert (live["stream"]["rate"], live["stream"]["samples"]) == (CHOSEN_RATE, 6144)
    assert live["stream"]["missing"] == 777
    assert [(event["kind"], event["message"].partition("777")[2]) for event in live["events"]] == [
        ("gap", " samples."),
        ("gap", " samples are missing, so a new run starts here."),
    ]
    assert live["parameters"]["inertia"]["value"] == pytest.approx(2, rel=0.005)
    rows = recorded_rows(tmp_path / "run.mcap")
    numbers = np.arange(len(rows))
    assert_array_equal(rows, rows_at(numbers + 777 * (numbers >= 30 * 102))[:, 1:])
    assert rtid("replay", "run.mcap", "--json")["reproduced"]


@pytest.mark.parametrize(
    ("code", "cause"),
    [(-200284, "no samples in time"), (-50405, "broke off"), (-88709, "is gone"), (-201003, "is gone")],
)
def test_a_failure_in_mid_run_keeps_the_model(rtid, device, tmp_path, code, cause):
    device.faults[20] = code
    assert cause in rtid("identify", device.spec, *AXIS, "--save", "rig.rtid", status=2)
    assert (tmp_path / "rig.rtid").exists()


@pytest.mark.parametrize(
    ("code", "cause"), [(-50103, "is in use"), (-200220, "does not exist"), (-200077, "The device says no")]
)
def test_a_refusal_names_its_cause(rtid, device, code, cause):
    device.faults["start"] = code
    assert cause in rtid("identify", device.spec, *AXIS, status=2)
    assert device.cleared


def test_what_is_missing_is_named(rtid, device, monkeypatch):
    assert "--rate" in rtid("identify", device.spec, "--model", "axis", status=2)
    assert "terminal" in rtid("identify", f"{device.spec}?rnage=5", *AXIS, status=2)
    assert "NI-DAQmx driver" in rtid("identify", "ni:Dev1/ai0:1", *AXIS, status=2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        spec = f"ni://127.0.0.1:{deaf.getsockname()[1]}/Dev1/ai0"
        assert "cannot be reached" in rtid("identify", spec, *AXIS, status=2)
    monkeypatch.setitem(sys.modules, "nidaqmx", None)
    assert "pip install" in rtid("identify", device.spec, *AXIS, status=2)
