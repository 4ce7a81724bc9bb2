"""Sources of live samples. These four names are all that a source of your own needs."""

from rtid.streams.source import Block, Layout, Source, StreamEvent

__all__ = ["Block", "Layout", "Source", "StreamEvent"]
