from functools import partial
from typing import Annotated

from rtid_host.cli import options as o
from rtid_host.view.text import say


def demo(
    duration: Annotated[
        float | None, o.flag("--duration", "SECONDS", "How long to run. [10; 60 with --until]")
    ] = None,
    until: o.Until = None,
    seed: o.Seed = 0,
    web: o.Web = False,
    as_json: o.Json = False,
) -> None:
    """Identify a simulated gimbal through a serial port.

    Ends with the estimate beside the truth.
    """
    from rtid_host.pipeline.demo import demo
    from rtid_host.plants import Gimbal, Sampling
    from rtid_host.view.presenting import present

    gimbal = Gimbal(Sampling(seed=seed))
    said = o.said(duration=(60 if until else 10) if duration is None else duration, until=until)
    present(partial(demo, gimbal, said, notify=say), as_json, web=web, truth=gimbal.truth)
