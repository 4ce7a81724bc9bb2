"""The main job from end to end, on a simulated gimbal behind a serial port."""

from collections.abc import Callable

from rtid_host.pipeline import rig
from rtid_host.pipeline.feed import Outcome
from rtid_host.pipeline.identify import identify
from rtid_host.pipeline.run import Audience
from rtid_host.pipeline.stopping import Stop
from rtid_host.plants.plant import Plant
from rtid_host.plants.server import serving


def demo(
    gimbal: Plant, said: rig.Layer, stop: Stop, audience: Audience, notify: Callable[[str], None]
) -> Outcome:
    duration = rig.settings(said).stream.duration
    with serving(gimbal, notify) as port:
        notify(f"A simulated gimbal is on the serial port {port}. Identifying it for {duration:g} s.")
        return identify([port], said | {"model": "gimbal"}, stop, audience)
