from typing import Annotated

from rtid_host.cli import options as o
from rtid_host.pipeline.stopping import stop_on_signals
from rtid_host.view.text import say


def demo(
    duration: Annotated[float, o.flag("--duration", "SECONDS", "How long to run.")] = 10.0,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Identify a simulated gimbal through a serial port.

    Ends with the estimate beside the truth.
    """
    from rtid_host.pipeline.demo import demo
    from rtid_host.plants import Gimbal, Sampling
    from rtid_host.view.live import live_view
    from rtid_host.view.tables import show

    gimbal = Gimbal(Sampling(seed=seed))
    with stop_on_signals() as stop:
        with live_view(gimbal.truth) as watch:
            outcome = demo(gimbal, duration, stop, watch, say)
        show(outcome.result, as_json, gimbal.truth)
    outcome.raise_failure()
