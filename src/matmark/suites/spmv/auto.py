"""`auto`: chooses a format by the matrix's structure alone, and launches its kernel. The limits are an H100's best."""

import numpy as np

from matmark.devices.backend import Buffer, KernelBackend, Launch
from matmark.kernels.program import beside, build, ceil_div, group_size, in_sequence
from matmark.suites.spmv.cusp_kernels import bind_cusp
from matmark.suites.spmv.layouts.blocks import Blocks, likely_side
from matmark.suites.spmv.layouts.csr import LANES, Csr, Pattern, Stored, require_lanes
from matmark.suites.spmv.layouts.slices import Slices, share_along_diagonals
from matmark.suites.spmv.layouts.tiles import SHARED_SOURCE, Tiles

_SHORT_ROW = 8
_MOST_SLOTS_PER_ENTRY = 1.3
_MOSTLY = 0.9
_THREADS_PER_UNIT = 1024  # that a GPU runs at once, with the registers that tiles need
_MOST_ROUNDS = 5
_MANY_WAVES = 3
_BLOCKS_PER_THREAD = {2: 4, 3: 4, 4: 2, 5: 1, 6: 1}
_COLUMNS_PER_LINE = 16
_LONGEST_UNROLL = 9


class _ForACpu(Csr):
    def __init__(self, csr: Csr) -> None:
        vars(self).update(vars(csr))

    def explain(self) -> str:
        return "CSR, a row at a time, since a CPU streams best along rows"


def _is_scattered(pattern: Pattern) -> bool:
    """Whether most entries read another cache line of x than the one before."""
    sample = np.linspace(0, pattern.entries - 2, 512).astype(int)
    return bool(np.median(np.abs(pattern.columns[sample + 1] - pattern.columns[sample])) > _COLUMNS_PER_LINE)


def as_best_on_a_gpu(csr: Csr) -> Stored:
    pattern, threads = csr.pattern, _THREADS_PER_UNIT * csr.backend.traits.compute_units
    if pattern.rows * pattern.longest <= _MOST_SLOTS_PER_ENTRY * pattern.entries:
        follows_diagonals = share_along_diagonals(pattern) > _MOSTLY
        if pattern.longest <= _SHORT_ROW or (follows_diagonals and 4 * pattern.rows > threads):
            return Slices(csr, follows_diagonals)
    blocks = Blocks.of(csr, likely_side(pattern, csr.dtype.itemsize) if pattern.entries > 8 * threads else 1)
    if blocks.side > 1:
        return Tiles(csr, blocks, _BLOCKS_PER_THREAD[blocks.side], rounds=1)
    if pattern.entries > 8 * threads:
        items = 4 if _is_scattered(pattern) else 8  # fewer registers, so more threads wait for x at once
    else:
        items = 4 if pattern.entries <= max(2 * threads, 4 * pattern.rows) else 8
    # Whole waves of threads, so that the last is not nearly empty. An empty row takes an item too.
    loads = ceil_div(pattern.entries + pattern.rows - int(np.count_nonzero(pattern.lengths)), items * threads)
    waves = ceil_div(loads, _MOST_ROUNDS)
    # A large group shares more of a scattered x in the first-level cache. Without PTX its barriers would cost more.
    group = 512 if items == 4 and waves > _MANY_WAVES and csr.backend.traits.ptx else 64
    return Tiles(csr, blocks, items, ceil_div(loads, waves), group)


def as_best(csr: Csr) -> Stored:
    return _ForACpu(csr) if csr.backend.traits.is_cpu else as_best_on_a_gpu(csr)


def _bind_slices(backend: KernelBackend, slices: Slices, x: Buffer, y: Buffer) -> Launch:
    unroll, group = ceil_div(slices.width, ceil_div(slices.width, _LONGEST_UNROLL)), group_size(backend, 128)
    defines = {"PTX": backend.traits.ptx, "UNROLL": unroll, "DIAGONALS": int(slices.seeks_diagonals)}
    program = build(backend, beside(__file__, "spmv_auto.h", "spmv_slices.cl"), y.dtype, **defines)
    arguments = y.shape[0], x.shape[0], slices.width, *slices.buffers, x, y
    return program.bind("slices", (ceil_div(y.shape[0], group),), (group,), *arguments)


def _bind_tiles(backend: KernelBackend, tiles: Tiles, x: Buffer, y: Buffer) -> Launch:
    traits, group = backend.traits, group_size(backend, tiles.group)
    prefetches = x.nbytes < traits.cache_bytes // (8 if tiles.defines["SIDE"] > 1 else 48)
    defines = {**tiles.defines, "PTX": traits.ptx, "GROUP": group, "ROUNDS": tiles.rounds, "PREFETCH": int(prefetches)}
    program = build(backend, (*SHARED_SOURCE, *beside(__file__, "spmv_auto.h", "spmv_tiles.cl")), y.dtype, **defines)
    arguments = y.shape[0], x.shape[0], *tiles.buffers, x, y
    launch = program.bind("tiles", (tiles.teams * LANES // group,), (group,), *arguments)
    if traits.ptx:
        return launch
    arguments = y.shape[0], tiles.count, tiles.buffers[0], tiles.buffers[-1], y
    return in_sequence(launch, program.bind("add_carries", (ceil_div(tiles.count, group),), (group,), *arguments))


def bind_auto(backend: KernelBackend, stored: Stored, x: Buffer, y: Buffer) -> Launch:
    require_lanes(backend)
    match stored:
        case Slices():
            return _bind_slices(backend, stored, x, y)
        case Tiles():
            return _bind_tiles(backend, stored, x, y)
    return bind_cusp(backend, "csr_scalar", stored, x, y)
