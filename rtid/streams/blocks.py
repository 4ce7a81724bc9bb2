"""Joins and splits blocks, with each event kept at its row."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rtid.streams.source import Block, StreamEvent


def only_event(channels: int, event: StreamEvent) -> Block:
    return Block(np.empty((0, channels)), (event,))


def join(blocks: Sequence[Block]) -> Block:
    events: list[StreamEvent] = []
    rows = 0
    for block in blocks:
        events += [replace(event, row=event.row + rows) for event in block.events]
        rows += len(block.samples)
    return Block(np.concatenate([block.samples for block in blocks]), tuple(events))


def split(block: Block, row: int) -> tuple[Block, Block]:
    before = tuple(event for event in block.events if event.row < row)
    after = tuple(replace(event, row=event.row - row) for event in block.events if event.row >= row)
    return Block(block.samples[:row], before), Block(block.samples[row:], after)
