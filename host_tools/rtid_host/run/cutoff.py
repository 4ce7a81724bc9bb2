"""Ends the learning soon after a signal, also in mid-block, and ends a replay at the same row."""

from dataclasses import replace

from rtid.streams.recorder import Recorder
from rtid.streams.recording import Step
from rtid_host.run.loop import Audience
from rtid_host.run.progress import Progress
from rtid_host.run.stopping import Stop

GRACE = 0.25  # seconds that the learner gets for live rows that have arrived, which cannot be read again


def is_cutoff(step: Step) -> bool:
    """It skips no whole block. Its `row` counts the rows that were learned, of all sources."""
    return step.kind == "skipped" and not step.blocks


def with_cutoff(
    audience: Audience, stop: Stop, *, recorder: Recorder | None = None, recorded: Step | None = None
) -> Audience:
    """`recorded` is the cutoff of the run that is being replayed."""

    def watch(progress: Progress) -> None:
        if recorded:
            progress.last_row = min(recorded.row, progress.last_row or recorded.row)
            if progress.fed == recorded.row:
                progress.left_out = recorded.rows
        if stop.is_set() and progress.fed and (stop.age >= GRACE or not progress.layout.live):
            progress.last_row = progress.fed
        if recorder and progress.ended and progress.cut:
            text = f"Learning was stopped after {progress.fed:,} rows."
            recorder.step(Step("skipped", text, recorder.blocks, progress.fed, rows=progress.left_out))
        audience.watch(progress)

    return replace(audience, watch=watch)
