"""Analog voltage inputs of an NI-DAQmx device, on this machine or behind an NI gRPC device server."""

import math
from contextlib import ExitStack, suppress
from time import monotonic
from typing import Any
from urllib.parse import parse_qsl

import numpy as np

from rtid.errors import InputError
from rtid.streams.blocks import only_event
from rtid.streams.quoting import printable
from rtid.streams.source import Block, Layout, StreamEvent

READS_PER_SECOND = 10  # small, frequent reads overflow the device
BUFFER_SECONDS = 10
TIMEOUT = 2.0
OVERRUNS = (-200279, -200361, -200010)
FEWEST_LOST = 10  # the clock would interpolate across a shorter gap
MOST_OVERRUNS_IN_A_ROW = 5
TERMINALS = {"default": "DEFAULT", "rse": "RSE", "nrse": "NRSE", "diff": "DIFF", "pseudo": "PSEUDO_DIFF"}
_EXAMPLE = "ni:Dev1/ai0:3?range=10&terminal=rse"
_KNOWN_ERRORS = {
    -200279: ("overruns again and again", "a lower --rate, or fewer channels"),
    -200361: ("overruns again and again", "a lower --rate, fewer channels, or a USB port without a hub"),
    -200010: ("overruns again and again", "a lower --rate, fewer channels, or a USB port without a hub"),
    -88709: ("is gone", "check its cable and its power, and turn off USB power saving"),
    -201003: ("is gone", "check its cable and its power, and that NI MAX or nilsdev lists it"),
    -200284: ("sent no samples in time", "check its cable and its power"),
    -50405: ("broke off the transfer", "check its cable, and turn off USB power saving"),
    -50103: ("is in use", "close the program that has it, such as a test panel of NI MAX"),
    -200220: ("does not exist", "the device's name as NI MAX or nilsdev lists it"),
}


class NiSource:
    """`spec` is ni:CHANNELS or ni://HOST:PORT/CHANNELS, with ?range=VOLTS&terminal=NAME if needed."""

    def __init__(self, spec: str, rate: float | None) -> None:
        self.name = printable(spec)
        self._asked_rate = rate
        self._physical, _, query = spec.removeprefix("ni:").partition("?")
        self._server = None
        if self._physical.startswith("//"):
            self._server, _, self._physical = self._physical[2:].partition("/")
        options = dict(parse_qsl(query, keep_blank_values=True))
        self._terminal = TERMINALS.get(options.pop("terminal", "default").lower())
        try:
            self._volts = float(options.pop("range", 10))
        except ValueError:
            self._volts = math.nan
        if options or self._server == "" or not (self._physical and self._terminal and 0 < self._volts < 1e6):
            raise InputError(
                f"{self.name} is not a list of NI channels. Its options are range, in volts, and terminal: "
                f'{", ".join(TERMINALS)}.\nTry: "{_EXAMPLE}"'
            )
        self._cleanup = ExitStack()
        self._overruns = 0

    def open(self) -> Layout:
        if self._asked_rate is None:
            raise InputError(f"{self.name} needs a sample rate.\nTry: --rate 1000")
        try:
            import nidaqmx

            self._errors = nidaqmx.errors
            return self._start(nidaqmx, self._asked_rate)
        except ImportError:
            raise InputError(
                "NI devices need the extra ni.\nTry: pip install '.[ni]' in rtid's source folder"
            ) from None
        except self._errors.Error as error:
            self.close()
            raise self._explain(error) from error

    def _start(self, nidaqmx: Any, asked: float) -> Layout:
        from nidaqmx.constants import AcquisitionType, TerminalConfiguration
        from nidaqmx.stream_readers import AnalogMultiChannelReader

        remote = None
        if self._server:
            import grpc

            options = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", -1)]
            channel = self._cleanup.enter_context(grpc.insecure_channel(self._server, options))
            remote = nidaqmx.GrpcSessionOptions(channel, "")
        self._task = task = nidaqmx.Task(grpc_options=remote)
        self._cleanup.callback(self._clear_task)
        task.ai_channels.add_ai_voltage_chan(
            self._physical,
            terminal_config=TerminalConfiguration[self._terminal],
            min_val=-self._volts,
            max_val=self._volts,
        )
        task.timing.cfg_samp_clk_timing(
            asked, sample_mode=AcquisitionType.CONTINUOUS, samps_per_chan=math.ceil(asked * BUFFER_SECONDS)
        )
        rate = float(task.timing.samp_clk_rate)
        names = [printable(name) for name in task.channel_names]
        short = [name.rpartition("/")[2] for name in names]
        channels = tuple(short if len(set(short)) == len(short) else names)
        self._shape = (len(channels), max(1, round(rate / READS_PER_SECOND)))
        self._timeout = TIMEOUT + self._shape[1] / rate
        self._reader = AnalogMultiChannelReader(task.in_stream)
        self._reader.verify_array_shape = False  # it would ask the device for its channels at each read
        self._rate = rate
        task.start()
        self._started, self._rows = monotonic(), 0
        return Layout(channels, dict.fromkeys(channels, "V"), rate, live=True, rate_is_final=True)

    def read(self) -> Block:
        try:
            return self._read()
        except self._errors.Error as error:
            raise self._explain(error) from error

    def _read(self) -> Block:
        samples = np.empty(self._shape)
        try:
            count = self._reader.read_many_sample(samples, self._shape[1], self._timeout)
        except self._errors.DaqError as error:
            self._overruns += 1
            if error.error_code not in OVERRUNS or self._overruns > MOST_OVERRUNS_IN_A_ROW:
                raise
            with suppress(self._errors.DaqError):  # stopping may report the same overrun
                self._task.stop()
            return self._restart()
        self._overruns = 0
        self._rows += count
        return Block(np.ascontiguousarray(samples[:, :count].T))

    def _restart(self) -> Block:
        """The driver does not say how much an overrun lost, so this machine's clock does."""
        self._task.start()
        now = monotonic()
        lost = max(round((now - self._started) * self._rate) - self._rows, self._shape[1], FEWEST_LOST)
        self._started, self._rows = now, 0
        message = f"{self.name} overran its buffer, and lost about {lost:,} samples."
        return only_event(self._shape[0], StreamEvent("gap", message, count=lost))

    def _explain(self, error: Exception) -> InputError:
        if isinstance(error, self._errors.DaqNotFoundError | self._errors.DaqNotSupportedError):
            cause = "needs the NI-DAQmx driver, which this machine does not have"
            fix = "install NI-DAQmx, or reach an NI gRPC device server as ni://HOST:31763/Dev1/ai0:3"
        elif isinstance(error, self._errors.RpcError):
            cause, fix = "cannot be reached", "check that the NI gRPC device server runs at that address"
        elif (code := getattr(error, "error_code", None)) in _KNOWN_ERRORS:
            cause, fix = _KNOWN_ERRORS[code]
            cause += f" (NI error {code})"
        else:
            cause = f"failed: {printable(' '.join(str(error).split())).rstrip('.')}"
            fix = f'a --rate, channels and a range that the device offers, as in "{_EXAMPLE}"'
        return InputError(f"{self.name} {cause}.\nTry: {fix}")

    def _clear_task(self) -> None:
        with suppress(self._errors.Error):  # the device may be gone
            self._task.close()

    def close(self) -> None:
        self._cleanup.close()
