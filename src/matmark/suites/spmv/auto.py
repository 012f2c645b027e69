"""The kernel `auto`: chooses a format by the matrix's structure alone, and launches that format's kernel.

A CPU gets CSR. A GPU gets slices if the rows are of like length, and otherwise tiles, of dense blocks where the matrix
has them. The limits below are those that were best on an H100.
"""

import numpy as np

from matmark.devices.backend import Buffer, KernelBackend, Launch
from matmark.kernels.program import beside, ceil_div, group_size, in_sequence
from matmark.suites.spmv.cusp_kernels import bind_cusp
from matmark.suites.spmv.layouts.blocks import Blocks, likely_side
from matmark.suites.spmv.layouts.csr import LANES, Csr, Pattern, Stored, require_lanes
from matmark.suites.spmv.layouts.slices import Slices, share_along_diagonals
from matmark.suites.spmv.layouts.tiles import SHARED_SOURCE, Tiles
from matmark.suites.spmv.scalars import build_for_scalars

AUTO_HEADER = beside(__file__, "spmv_auto.h")
_SLICES_SOURCE = (*AUTO_HEADER, *beside(__file__, "spmv_slices.cl"))
_TILES_SOURCE = (*SHARED_SOURCE, *AUTO_HEADER, *beside(__file__, "spmv_tiles.cl"))
_ROWS_SOURCE = beside(__file__, "spmv_rows.cl")

_THREADS_PER_UNIT = 1024  # that a GPU runs at once, with the registers that tiles need. All units' make a wave

# Slices
_MOST_SLOTS_PER_ENTRY = 1.3  # with more padding, tiles move fewer bytes
_SHORT_ROW = 8  # entries, which one thread walks quickly wherever they lie
_LEAST_DIAGONAL_SHARE = 0.9  # of the rows, for the search for diagonals to pay
_LONGEST_UNROLL = 9  # slots that a thread fetches at once
_SLICES_GROUP = 128

# Tiles
_LARGE_ENTRIES_PER_THREAD = 8  # a matrix with more for each thread of a wave is large
_BLOCKS_PER_THREAD = {2: 4, 3: 4, 4: 2, 5: 2, 6: 1}  # by the blocks' side, since they must fit a thread's registers
_FEW_ITEMS = 4  # entries for a thread in a round
_MANY_ITEMS = 8
_WIDEST_TUNED_BYTES = 8  # of a value. Double complex ones take twice the registers
_MOST_ROUNDS = 5
_MANY_WAVES = 3
_SMALL_GROUP = 64
_LARGE_GROUP = 512
_COLUMNS_PER_LINE = 16  # elements of x in a cache line
_SAMPLE_ENTRIES = 512


class _CsrForCpu(Csr):
    """The same matrix in the same buffers, with the reason why it was left in CSR."""

    def __init__(self, csr: Csr) -> None:
        vars(self).update(vars(csr))

    def explain(self) -> str:
        return "CSR, a row at a time, since a CPU streams best along rows"


def _is_large(pattern: Pattern, wave_threads: int) -> bool:
    return pattern.entries > _LARGE_ENTRIES_PER_THREAD * wave_threads


def _is_scattered(pattern: Pattern) -> bool:
    """Returns whether most entries read another cache line of x than the entry before."""
    sample = np.linspace(0, pattern.entries - 2, _SAMPLE_ENTRIES).astype(int)
    steps = np.abs(pattern.columns[sample + 1] - pattern.columns[sample])
    return bool(np.median(steps) > _COLUMNS_PER_LINE)


def _entries_per_thread(pattern: Pattern, wave_threads: int) -> int:
    """Returns how many entries a thread takes in each round."""
    if _is_large(pattern, wave_threads):
        # Fewer need fewer registers, so more threads wait for a scattered x at once.
        return _FEW_ITEMS if _is_scattered(pattern) else _MANY_ITEMS
    is_tiny = pattern.entries <= 2 * wave_threads
    has_short_rows = pattern.entries <= _FEW_ITEMS * pattern.rows
    return _FEW_ITEMS if is_tiny or has_short_rows else _MANY_ITEMS


def _fitting_the_registers(items: int, csr: Csr) -> int:
    """Returns how many items a thread takes in place of so many, if the values are wider than the limits assume."""
    if csr.dtype.itemsize > _WIDEST_TUNED_BYTES:
        return max(1, items // 2)
    return items


def _tiles_of_entries(csr: Csr, entries: Blocks, wave_threads: int) -> Tiles:
    pattern = csr.pattern
    wanted_items = _entries_per_thread(pattern, wave_threads)
    items_per_thread = min(wanted_items, _fitting_the_registers(_MANY_ITEMS, csr))
    empty_rows = pattern.rows - pattern.occupied_rows  # each takes an item too

    # The rounds are shared evenly among whole waves of threads, so that the last wave is not nearly empty.
    all_rounds = ceil_div(pattern.entries + empty_rows, items_per_thread * wave_threads)
    waves = ceil_div(all_rounds, _MOST_ROUNDS)
    rounds = ceil_div(all_rounds, waves)

    # A large group shares more of a scattered x in the first-level cache. Without PTX its barriers would cost more.
    group = _SMALL_GROUP
    if wanted_items == _FEW_ITEMS and waves > _MANY_WAVES and csr.backend.traits.ptx:
        group = _LARGE_GROUP
    return Tiles(csr, entries, items_per_thread, rounds, group)


def as_best_on_a_gpu(csr: Csr) -> Stored:
    """Returns the matrix in slices or in tiles, whichever a GPU multiplies faster."""
    pattern = csr.pattern
    wave_threads = _THREADS_PER_UNIT * csr.backend.traits.compute_units

    has_like_rows = pattern.rows * pattern.longest <= _MOST_SLOTS_PER_ENTRY * pattern.entries
    if has_like_rows:
        follows_diagonals = share_along_diagonals(pattern) > _LEAST_DIAGONAL_SHARE
        has_enough_rows = 4 * pattern.rows > wave_threads  # slices have only one thread for each
        if pattern.longest <= _SHORT_ROW or (follows_diagonals and has_enough_rows):
            return Slices(csr, follows_diagonals)

    side = 1
    if _is_large(pattern, wave_threads):
        side = likely_side(pattern, csr.dtype.itemsize)
    blocks = Blocks.of(csr, side)
    if blocks.side > 1:
        return Tiles(csr, blocks, _fitting_the_registers(_BLOCKS_PER_THREAD[blocks.side], csr), rounds=1)
    return _tiles_of_entries(csr, blocks, wave_threads)


def as_best(csr: Csr) -> Stored:
    """Returns the matrix in the format that suits it and its device."""
    if csr.backend.traits.is_cpu:
        return _CsrForCpu(csr)
    return as_best_on_a_gpu(csr)


def _bind_slices(backend: KernelBackend, slices: Slices, x: Buffer, y: Buffer) -> Launch:
    rows = y.shape[0]
    cols = x.shape[0]
    # A row's slots are shared evenly among as few steps as possible.
    steps = ceil_div(slices.width, _LONGEST_UNROLL)
    unroll = ceil_div(slices.width, steps)
    group = group_size(backend, _SLICES_GROUP)
    defines = {"PTX": backend.traits.ptx, "UNROLL": unroll, "DIAGONALS": int(slices.seeks_diagonals)}
    program = build_for_scalars(backend, _SLICES_SOURCE, y.dtype, **defines)
    return program.bind("slices", (ceil_div(rows, group),), (group,), rows, cols, slices.width, *slices.buffers, x, y)


def _bind_tiles(backend: KernelBackend, tiles: Tiles, x: Buffer, y: Buffer) -> Launch:
    traits = backend.traits
    rows = y.shape[0]
    cols = x.shape[0]
    group = group_size(backend, tiles.group)
    defines = {**tiles.defines, "PTX": traits.ptx, "GROUP": group, "ROUNDS": tiles.rounds}
    program = build_for_scalars(backend, _TILES_SOURCE, y.dtype, **defines)

    multiply = program.bind("tiles", (tiles.teams * LANES // group,), (group,), rows, cols, *tiles.buffers, x, y)
    if traits.ptx:  # on NVIDIA's cards a team may wait for the carries of earlier ones, so one kernel does it all
        return multiply
    arguments = (rows, tiles.count, tiles.headers, tiles.carries, y)
    add_carries = program.bind("add_carries", (ceil_div(tiles.count, group),), (group,), *arguments)
    return in_sequence(multiply, add_carries)


def _bind_rows(backend: KernelBackend, csr: Stored, x: Buffer, y: Buffer) -> Launch:
    if y.dtype.kind != "c":
        return bind_cusp(backend, "csr_scalar", csr, x, y)
    rows = y.shape[0]
    group = group_size(backend)
    program = build_for_scalars(backend, _ROWS_SOURCE, y.dtype)
    return program.bind("whole_rows", (ceil_div(rows, group),), (group,), rows, *csr.buffers, x, y)


def bind_auto(backend: KernelBackend, stored: Stored, x: Buffer, y: Buffer) -> Launch:
    """Returns a launch that writes all of y = A x, for a matrix that `as_best` has stored."""
    require_lanes(backend)
    if isinstance(stored, Slices):
        return _bind_slices(backend, stored, x, y)
    if isinstance(stored, Tiles):
        return _bind_tiles(backend, stored, x, y)
    return _bind_rows(backend, stored, x, y)
