"""Where a kernel keeps each part of its state, for an export."""

from rtid import limits
from rtid._core.constants import INBOX_BYTES, INBOX_ROWS, EventKind, Use, longest_gap
from rtid._core.layout import MemoryMap
from rtid.kernels.config import KernelConfig, Packed

__all__ = ["INBOX_BYTES", "INBOX_ROWS", "EventKind", "MemoryMap", "Use", "longest_gap", "memory_map"]


def memory_map(kernel: str, config: KernelConfig) -> MemoryMap:
    return MemoryMap(kernel, Packed(config), limits.MODEL_BYTES)
