"""The main job from end to end, on a simulated gimbal behind a serial port."""

from collections.abc import Callable

from rtid_host.pipeline.feed import Outcome, Watcher
from rtid_host.pipeline.identify import identify
from rtid_host.pipeline.settings import RunSettings, StreamSettings
from rtid_host.pipeline.stopping import Stop
from rtid_host.plants.plant import Plant
from rtid_host.plants.server import serving


def demo(
    gimbal: Plant, duration: float, stop: Stop, watch: Watcher, notify: Callable[[str], None]
) -> Outcome:
    settings = RunSettings("gimbal", stream=StreamSettings(duration=duration))
    with serving(gimbal, notify) as port:
        notify(f"A simulated gimbal is on the serial port {port}. Identifying it for {duration:g} s.")
        return identify([port], settings, stop, watch)
