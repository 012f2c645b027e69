"""Decides which threads of the `auto` kernel take which rows. A slice is the work of 32 threads, its lanes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

LANES = 32
IDLE = 0xFFFF
_LONG_ROW = 32
LONGEST_PIECE = LANES * 64
WINDOWS = (256, 1024, 4096, 32768)
WINDOW_MARGIN = 1.07  # a wider window scatters x and y more, so it must save this much
_PLACE_SLOTS = 0.2  # a lane's place costs 2 bytes, and a slot about 10
_SAMPLE_ROWS = 1 << 18


@dataclass(frozen=True)
class Assignment:
    """For each row, its first lane and how many it has; for each slice, the row from which `places` count."""

    window: int  # 0 where the rows keep their order
    first_lanes: Array
    teams: Array
    places: Array  # for each lane
    first_rows: Array

    def widest(self, amounts: Array) -> Array:
        """For each slice, the largest of its rows' amounts."""
        lanes = np.zeros(len(self.first_rows) * LANES, np.int32)
        lanes[self.first_lanes] = amounts
        largest: Array = lanes.reshape(-1, LANES).max(axis=1)
        return largest

    def widths(self, lengths: Array) -> Array:
        return self.widest(-(-lengths // self.teams))


def _team_for(lengths: Array, share: int) -> Array:
    """The fewest lanes, a power of two up to 32, that leave each at most `share` entries."""
    table = 1 << np.ceil(np.log2(np.maximum(1, np.arange(LONGEST_PIECE + 1) / share))).astype(np.int32)
    teams: Array = np.minimum(table, LANES)[lengths]
    return teams


def in_order(lengths: Array) -> Assignment:
    team = int(_team_for(np.array(int(lengths.mean())), _LONG_ROW))
    slices = -(-len(lengths) * team // LANES)
    first_lanes = np.arange(len(lengths), dtype=np.int64) * team
    teams = np.broadcast_to(np.int32(team), lengths.shape)
    return Assignment(0, first_lanes, teams, np.zeros(0, np.uint16), np.arange(slices) * (LANES // team))


def sorted_within(window: int, lengths: Array) -> Assignment:
    """Longest first, so that teams shrink, and each starts at a multiple of its size."""
    count, windows = len(lengths), -(-len(lengths) // window)
    shortness = np.full(windows * window, LONGEST_PIECE + 1, np.uint16)
    shortness[:count] = LONGEST_PIECE - lengths
    order = np.argsort(shortness.reshape(windows, window), axis=1, kind="stable")
    rows = (order + window * np.arange(windows)[:, None]).ravel()[:count]
    # Among short rows, a few long ones would finish late; among long ones, more lanes only add padding.
    teams = _team_for(lengths, _LONG_ROW if lengths.mean() > _LONG_ROW / 2 else _LONG_ROW // 2)
    sorted_teams = teams[rows]
    used = np.add.reduceat(sorted_teams, np.arange(0, count, window), dtype=np.int64)
    slices = -(-used // LANES)
    idle_before = np.cumsum(LANES * slices - used) - (LANES * slices - used)
    first_lanes = np.empty(count, np.int64)
    first_lanes[rows] = np.cumsum(sorted_teams, dtype=np.int64) - sorted_teams + np.repeat(idle_before, window)[:count]
    places = np.repeat(order.ravel()[:count].astype(np.uint16), sorted_teams)
    places = np.insert(places, np.repeat(np.cumsum(used), LANES * slices - used), IDLE)
    return Assignment(window, first_lanes, teams, places, np.repeat(window * np.arange(windows), slices))


def _sample(lengths: Array) -> Array:
    """Whole windows from all over the matrix."""
    if len(lengths) <= _SAMPLE_ROWS:
        return lengths
    block = WINDOWS[-1]
    chosen = np.linspace(0, len(lengths) // block - 1, _SAMPLE_ROWS // block).astype(int)
    return np.concatenate([lengths[block * index : block * (index + 1)] for index in chosen])


def choose(lengths: Array, has_pieces: bool) -> Assignment:
    """The assignment that moves the fewest bytes, preferring order and then narrow windows."""
    sample = _sample(lengths)

    def slots_per_entry(assignment: Assignment, rows: Array) -> float:
        slots = LANES * int(assignment.widths(rows).sum(dtype=np.int64)) + _PLACE_SLOTS * len(assignment.places)
        return (slots + len(rows)) / (int(rows.sum(dtype=np.int64)) + len(rows))

    costs = {window: slots_per_entry(sorted_within(window, sample), sample) for window in WINDOWS}
    good_enough = WINDOW_MARGIN * min(costs.values())
    if not has_pieces:
        ordered = in_order(lengths)  # judged on every row: a single long one would hold up the whole product
        if lengths.max() <= 4 * _LONG_ROW * ordered.teams[0] and slots_per_entry(ordered, lengths) <= good_enough:
            return ordered
    return sorted_within(next(window for window in WINDOWS if costs[window] <= good_enough), lengths)
