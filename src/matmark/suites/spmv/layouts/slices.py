"""The layout of the `auto` kernel; spmv_sliced.cl describes it. It depends on the pattern alone."""

from dataclasses import dataclass

import numpy as np

from matmark.suites.spmv.layouts import cusp, slice_plan
from matmark.suites.spmv.layouts.slice_plan import IDLE, LANES, Array, Assignment

SLICES_PER_GROUP = 16  # headers are padded to this, so that the kernel needs no bounds check
_OFFSET_TYPES = {1: np.uint8, 2: np.uint16, 4: np.uint32}
_WIDE_FACTOR = 4
_SAMPLE_SLOTS = 2000
_COLUMNS_PER_LINE = 16


@dataclass(frozen=True)
class Sliced:
    rows: int
    window: int
    largest_team: int
    lines_per_slot: float  # how many cache lines of x the 32 threads touch at once
    headers: Array
    places: Array
    bases: Array
    offsets: Array
    cut_rows: Array
    piece_starts: Array
    slots: Array  # where each entry goes

    def arrays(self, values: Array) -> tuple[Array, ...]:
        padded = np.full(LANES * len(self.bases), -0.0, values.dtype)
        padded[self.slots] = values + 0.0  # turns the matrix's own minus zeros into plus zeros
        return self.headers, self.places, self.bases, self.offsets, padded, self.cut_rows, self.piece_starts

    def counted_bytes(self, value_bytes: int) -> int:
        """As CSR, so that `gbps` compares with the peers'."""
        return cusp.csr_bytes(len(self.slots), self.rows, value_bytes)

    def matrix_bytes(self, value_bytes: int) -> int:
        indices = (self.headers, self.places, self.bases, self.offsets)
        return sum(array.nbytes for array in indices) + value_bytes * LANES * len(self.bases)

    @property
    def mean_width(self) -> float:
        return len(self.bases) / len(self.headers)

    def explain(self) -> str:
        slots = LANES * max(1, len(self.bases))
        parts = [
            f"slices of {LANES} threads",
            f"rows sorted by length within {self.window:,}, since they differ" if self.window else "rows in order",
            f"up to {self.largest_team} threads a row" * (self.largest_team > 1),
            f"{len(self.cut_rows):,} long rows cut up" * bool(len(self.cut_rows)),
            f"{(self.offsets.nbytes + self.bases.nbytes) / slots:.2f} bytes a column index",
            f"{self.lines_per_slot:.0f} cache lines of x a load",
            f"{1 - len(self.slots) / slots:.1%} padding",
        ]
        return "; ".join(filter(None, parts))


def _starts(counts: Array) -> Array:
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def _cut(lengths: Array) -> tuple[Array, Array, Array, Array]:
    """Lengths with each long row's further pieces as rows at the end; those rows in the order of their entries;
    the rows that were cut; and where each one's further pieces start."""
    longest = slice_plan.LONGEST_PIECE
    cut_rows = np.flatnonzero(lengths > longest)
    further = (lengths[cut_rows] - 1) // longest
    piece_starts = _starts(further)
    pieces = np.full(piece_starts[-1], longest, np.int32)
    pieces[piece_starts[1:] - 1] = lengths[cut_rows] - further * longest
    order = np.insert(np.arange(len(lengths)), np.repeat(cut_rows + 1, further), len(lengths) + np.arange(len(pieces)))
    return np.concatenate([np.minimum(lengths, longest), pieces]), order, cut_rows, piece_starts


def _entry_slots(plan: Assignment, lengths: Array, order: Array, first_slots: Array) -> Array:
    """A row's entries are dealt out to its lanes in turn."""
    index_type = np.int32 if LANES * first_slots[-1] < 2**31 else np.int64
    lengths, lanes = lengths[order], plan.first_lanes[order]
    within = np.arange(lengths.sum(dtype=np.int64), dtype=np.int32)
    within -= np.repeat(_starts(lengths)[:-1].astype(np.int32), lengths)
    slots = np.repeat((LANES * first_slots[lanes // LANES] + lanes % LANES).astype(index_type), lengths)
    if plan.teams.max() > 1:
        shifts = np.repeat(np.log2(plan.teams[order]).astype(np.uint8), lengths)
        slots += within & ((np.uint8(1) << shifts) - np.uint8(1))
        within >>= shifts
    within *= LANES
    slots += within
    return slots


def _lines_per_slot(columns: Array) -> float:
    if not len(columns):
        return 0
    sample = columns[np.random.default_rng(0).integers(0, len(columns), _SAMPLE_SLOTS)]
    lines = np.sort(sample // _COLUMNS_PER_LINE, axis=1)
    return 1 + np.count_nonzero(np.diff(lines, axis=1)) / _SAMPLE_SLOTS


def _per_slice(needs: Array, first_slots: Array) -> Array:
    """The largest need among each slice's slots."""
    filled = np.flatnonzero(np.diff(first_slots))
    largest = np.zeros(len(first_slots) - 1, np.int64)
    largest[filled] = np.maximum.reduceat(needs, first_slots[filled])
    return largest


def _narrowed(columns: Array, first_slots: Array) -> tuple[Array, Array, Array, Array]:
    """From a row of 32 columns for each slot, with -1 for padding: the bases, the offsets' bytes, and for each
    slice its offsets' size and start."""
    bases, highest = columns.view(np.uint32).min(axis=1), columns.max(axis=1)
    spans = highest - bases.view(np.int32)
    needs = np.select([spans < 1 << 8, spans < 1 << 16], [1, 2], 4)
    candidates = np.flatnonzero(spans == LANES - 1)
    needs[candidates[(np.diff(columns[candidates], axis=1) == 1).all(axis=1) & (columns[candidates, 0] >= 0)]] = 0
    sizes, widths = _per_slice(needs, first_slots), np.diff(first_slots)
    slot_sizes = np.repeat(sizes, widths)
    np.maximum(columns, bases.view(np.int32)[:, None], out=columns)  # padding reads what a neighbour reads anyway
    bases[slot_sizes == 4] = 0
    columns -= bases.view(np.int32)[:, None]
    parts, starts, used = [], np.zeros(len(sizes), np.int64), 0
    for size, offset_type in _OFFSET_TYPES.items():
        parts.append(columns[slot_sizes == size].astype(offset_type).view(np.uint8).ravel())
        starts[sizes == size] = used + size * _starts(widths[sizes == size])[:-1]
        used += len(parts[-1]) // LANES
    return bases, np.concatenate(parts), sizes, starts


def slice_up(row_lengths: Array, entry_columns: Array) -> Sliced:
    lengths, order, cut_rows, piece_starts = _cut(row_lengths)
    plan = slice_plan.choose(lengths, has_pieces=bool(len(cut_rows)))
    widths, teams = plan.widths(lengths), plan.widest(plan.teams)
    first_slots = _starts(widths)
    slots = _entry_slots(plan, lengths, order, first_slots)
    columns = np.full((first_slots[-1], LANES), -1, np.int32)
    columns.ravel()[slots] = entry_columns
    lines_per_slot = _lines_per_slot(columns)
    bases, offsets, sizes, offset_starts = _narrowed(columns, first_slots)

    headers = np.stack([first_slots[:-1], offset_starts, plan.first_rows, widths << 16 | sizes << 8 | teams], axis=1)
    # Wide slices start first, so that none is left to finish alone.
    schedule = np.argsort(widths <= _WIDE_FACTOR * widths.mean(), kind="stable")
    spare = -len(headers) % SLICES_PER_GROUP
    headers = np.concatenate([headers[schedule], np.tile([0, 0, len(lengths), 1], (spare, 1))]).astype(np.int32)
    places = plan.places
    if plan.window:
        places = np.concatenate([places.reshape(-1, LANES)[schedule].ravel(), np.full(spare * LANES, IDLE, np.uint16)])
    return Sliced(
        rows=len(row_lengths),
        window=plan.window,
        largest_team=int(teams.max()),
        lines_per_slot=lines_per_slot,
        headers=headers,
        places=places,
        bases=bases,
        offsets=offsets,
        cut_rows=cut_rows.astype(np.int32),
        piece_starts=piece_starts.astype(np.int32),
        slots=slots,
    )
