"""cuSPARSE's sliced ELL: slices of adjacent rows, each padded to its longest and stored column by column."""

from dataclasses import dataclass

import numpy as np

from matmark.errors import Refused
from matmark.sparse.inputs import LARGEST_INDEX
from matmark.suites.spmv.layouts import cusp
from matmark.suites.spmv.layouts.cusp import INDEX_BYTES
from matmark.suites.spmv.layouts.slice_plan import Array

SLICE_ROWS = 32
_MOST_SLOTS_PER_ENTRY = 8  # far past where it could beat CSR


@dataclass(frozen=True)
class Sell:
    rows: int
    starts: Array
    columns: Array  # -1 for padding
    slots: Array
    slice_rows: int = SLICE_ROWS

    def arrays(self, values: Array) -> tuple[Array, ...]:
        padded = np.zeros(len(self.columns), values.dtype)
        padded[self.slots] = values
        return self.starts, self.columns, padded

    def counted_bytes(self, value_bytes: int) -> int:
        """As CSR, so that `gbps` compares with the other peers'."""
        return cusp.csr_bytes(len(self.slots), self.rows, value_bytes)

    def matrix_bytes(self, value_bytes: int) -> int:
        return self.starts.nbytes + INDEX_BYTES * len(self.columns) + value_bytes * len(self.slots)


def sell_of(lengths: Array, entry_places: Array, entry_columns: Array) -> Sell:
    """`entry_places` holds each entry's place within its row."""
    rows = np.arange(len(lengths))
    starts = SLICE_ROWS * np.cumsum([0, *np.maximum.reduceat(lengths, rows[::SLICE_ROWS]).tolist()])
    if starts[-1] > min(LARGEST_INDEX, max(_MOST_SLOTS_PER_ENTRY * len(entry_columns), 10**6)):
        raise Refused(
            f"sliced ELL would need {starts[-1]:,} slots for {len(entry_columns):,} entries; CSR suits this matrix"
        )
    slots = np.repeat((starts[rows // SLICE_ROWS] + rows % SLICE_ROWS).astype(np.int32), lengths)
    slots += SLICE_ROWS * entry_places
    columns = np.full(starts[-1], -1, np.int32)
    columns[slots] = entry_columns
    return Sell(len(lengths), starts.astype(np.int32), columns, slots)
