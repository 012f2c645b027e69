"""Launches xgemm with the tiles of its last wave cut along K, so that no compute unit stands idle."""

from collections.abc import Sequence

from matmark.devices.backend import Buffer, KernelBackend, Launch, Program
from matmark.kernels.program import ceil_div, group_size
from matmark.suites.xgemm.parameters import Parameters, group_threads

_MOST_PARTS = 8
# In steps of K: what it costs to start a part, store it and read it back; and to launch the kernel that adds them.
_PART_STEPS, _ADDING_STEPS = 64, 40


def tail_parts(tiles: int, wave: int, k: int, slice_steps: int) -> int:
    """Into how many parts the tiles of a last wave are best cut."""

    def steps(parts: int) -> float:
        return ceil_div(tiles * parts, wave) * (k / parts + _PART_STEPS) + _ADDING_STEPS * (parts > 1)

    return min(range(1, max(1, min(_MOST_PARTS, k // slice_steps)) + 1), key=steps)


def bind_with_tail(
    backend: KernelBackend,
    program: Program,
    p: Parameters,
    shape: tuple[int, int, int],
    scales: Sequence[object],
    buffers: Sequence[Buffer],
) -> list[Launch]:
    """`shape` and `buffers` are the kernel's M, N and K, and its A, B and C."""
    (m, n, k), c, wave = shape, buffers[2], backend.traits.compute_units
    tiles, elements = ceil_div(m, p["MWG"]) * ceil_div(n, p["NWG"]), p["MWG"] * p["NWG"]
    parts = tail_parts(tiles % wave, wave, k, p["KWG"])
    cuts = tiles % wave if parts > 1 else 0
    whole, partials = tiles - cuts, backend.empty((cuts * parts, elements), c.dtype)
    grid, group = (whole + cuts * parts, 1), (group_threads(p), 1)
    launches = [program.bind("xgemm", grid, group, m, n, k, *scales, *buffers, whole, cuts, parts, partials)]
    if cuts:
        grid, group = (ceil_div(elements, group_size(backend)), cuts), (group_size(backend), 1)
        launches.append(program.bind("add_parts", grid, group, m, n, *scales, whole, parts, partials, c))
    return launches
