"""Tiles of equal size, whatever the rows' lengths. spmv_tiles.cl describes them."""

import numpy as np

from matmark.devices.backend import upload
from matmark.kernels.program import beside, ceil_div
from matmark.suites.spmv.layouts.blocks import Blocks
from matmark.suites.spmv.layouts.building import Builder
from matmark.suites.spmv.layouts.csr import LANES, Csr, Stored, starts_of

SHARED_SOURCE = beside(__file__, "tiles.h")
# A cache line for each team, so that waiting for one carry holds up no other. A small matrix does better with a sector.
_LINE_BYTES, _SECTOR_BYTES = 128, 32
_IS_WIDE = 1


class Tiles(Stored):
    def __init__(self, csr: Csr, blocks: Blocks, items_per_thread: int, rounds: int, group: int = 64) -> None:
        """The tiles fill whole work-groups of `group` threads, so that the kernel needs no bounds check."""
        super().__init__(csr)
        backend, pattern, side = csr.backend, csr.pattern, blocks.side
        self.items, starts = pattern.entries, csr.buffers[0]
        if side > 1 or not blocks.counts.all():
            on_host = starts_of(np.maximum(blocks.counts, 1), np.uint32)
            self.items, starts = int(on_host[-1]), upload(backend, on_host)
        self.teams = group // LANES * ceil_div(self.items, group * items_per_thread * rounds)
        self.rounds, self.group, self.count = rounds, group, self.teams * rounds
        pitch = (_LINE_BYTES if side > 1 or rounds > 2 else _SECTOR_BYTES) // csr.dtype.itemsize
        high_bytes = sum(ceil_div(pattern.cols, side) > 1 << bits for bits in (16, 24))
        self.defines = {"SIDE": side, "ITEMS": items_per_thread, "HIGH_BYTES": high_bytes, "CARRY_PITCH": pitch}
        shape = self.count, items_per_thread * LANES
        self.buffers = backend.empty_together(
            ((self.count, 4), np.int32),  # the headers
            ((self.count, LANES), np.uint8),  # which items end a row
            (shape, np.uint16),  # the columns' low bits
            ((*shape, high_bytes), np.uint8),
            ((*shape, side * side), csr.dtype),
            ((self.teams, pitch), csr.dtype),  # the sums of rows that go on
        )
        arguments = pattern.rows, np.uint32(self.items), rounds, *csr.buffers, blocks.columns, starts, *self.buffers
        builder = Builder(csr, (*SHARED_SOURCE, *beside(__file__, "tiles.cl")))
        builder.run("fill_tiles", self.count * LANES, *arguments, group=LANES, **self.defines)

    def _index_bytes(self) -> int:
        headers, ends, low, high, *_ = self.buffers
        wide = int(np.count_nonzero(self.backend.read(headers)[:, 3] & _IS_WIDE))
        return headers.nbytes + ends.nbytes + low.nbytes + high.nbytes // self.count * wide

    def matrix_bytes(self) -> int:
        return self._index_bytes() + self.buffers[4].nbytes

    def explain(self) -> str:
        side, entries = self.defines["SIDE"], self.pattern.entries
        what = f"blocks of {side}×{side}" if side > 1 else "entries"
        return (
            f"tiles of {LANES * self.defines['ITEMS']} {what}; {self._index_bytes() / entries:.2f} bytes of indices "
            f"an entry; {1 - entries / (self.items * side * side):.1%} padding"
        )
