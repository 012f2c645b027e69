"""Allocates buffers that can move to other physical memory between samples, since a time depends on where they lie."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import DTypeLike

from matmark.devices.backend import Buffer, Launch


@dataclass(frozen=True)
class Moving:
    """Buffers that keep their addresses through a `move`, after which their values are undefined."""

    buffers: Sequence[Buffer]
    move: Launch = lambda: None
    placements: int = 1  # how many places they move among


def allocate_moving(backend: Any, *kinds: tuple[tuple[int, ...], DTypeLike]) -> Moving:
    """Returns a buffer for each shape and type. They move only in CUDA, and if the driver allows."""
    if backend.name == "cuda":
        from matmark.devices.cuda_moving import MovingBuffers, can_move  # needs CuPy

        if can_move(backend):
            moving = MovingBuffers(backend, *kinds)
            return Moving(moving.buffers, moving.move, moving.placements)
    return Moving([backend.empty(shape, dtype) for shape, dtype in kinds])
