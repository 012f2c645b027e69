"""The kernel `auto`: shares out the work by the matrix's structure and the number of vectors, and launches it.

SpMM loads a whole row of X for each entry, so its speed depends on how many such loads are in flight, and on how many
the caches answer.

- Rows are cut into pieces of limited length, so that no thread is left with a long row. A second kernel adds a cut
  row's pieces in a fixed order.
- A piece of a long row runs beside the rows that use the same part of X. Near pieces are sorted by length, and stored
  interleaved, so that a warp reads the matrix in whole cache lines.
- Where the matrix has dense blocks, a thread keeps a block's rows in registers, and loads each part of X once for all.

On a CPU each thread takes whole rows. One vector is left to SpMV's `auto`.
"""

import math

from matmark.devices.backend import Buffer, KernelBackend, Launch
from matmark.kernels.program import beside, ceil_div, group_size, in_sequence
from matmark.suites.spmm.pieces import Pieces, Tiling
from matmark.suites.spmv import auto as spmv
from matmark.suites.spmv.layouts.blocks import Blocks, likely_side
from matmark.suites.spmv.layouts.csr import LANES, Csr, Stored, require_lanes
from matmark.suites.spmv.scalars import build_for_scalars, parts_of

_SOURCE = (*spmv.AUTO_HEADER, *beside(__file__, "spmm_pieces.cl"))

WORD_BYTES = 16  # the widest load. X and Y must start at a multiple of it

# The limits for a GPU are those that were best on an H100.
# Short pieces keep all threads busy to the end, and long ones save partial sums.
_SHORT_PIECE = 32  # items
_LONG_PIECE = 64
_NARROW_WORDS = 4  # in a row of X, which gives a piece few threads
_MOST_LANES = 8  # a narrower tile of X leaves room for more of its rows in the caches
_MOST_WORDS = 2  # of a row of X, for each thread
_ROWS_IN_FLIGHT = 4  # of X, at least, for each thread
_GROUP = 128
_SUM_GROUP = 256
_MOST_SUM_LANES = 8

_CPU_PIECE_ENTRIES = 1 << 14  # only so that a few long rows keep all cores busy
_CPU_WORDS = 8


def _power_of_two_from(count: int) -> int:
    return 1 << (count - 1).bit_length()


def _word_scalars(csr: Csr, vectors: int) -> int:
    """Returns the scalars in a word: the most with which every row of X starts at a whole word."""
    return math.gcd(vectors, WORD_BYTES // csr.dtype.itemsize)


def _as_best_on_a_cpu(csr: Csr, vectors: int) -> Pieces:
    """Returns the matrix with a row for each thread, since a CPU streams best along rows."""
    scalars = _word_scalars(csr, vectors)
    words = min(_CPU_WORDS, vectors // scalars)
    group = group_size(csr.backend)
    tiling = Tiling(_CPU_PIECE_ENTRIES, scalars, lanes=1, words=words, height=1, unroll=1, group=group)
    return Pieces(csr, Blocks.of(csr, 1), tiling, vectors)


def _tiling_on_a_gpu(csr: Csr, blocks: Blocks, vectors: int) -> Tiling:
    scalars = _word_scalars(csr, vectors)
    row_words = vectors // scalars
    lanes = min(_MOST_LANES, _power_of_two_from(row_words))
    has_few_threads = blocks.side > 1 or row_words <= _NARROW_WORDS
    return Tiling(
        piece_items=_SHORT_PIECE if has_few_threads else _LONG_PIECE,
        scalars=scalars,
        lanes=lanes,
        words=min(_MOST_WORDS, ceil_div(row_words, lanes)),
        height=LANES // lanes,
        unroll=ceil_div(_ROWS_IN_FLIGHT, blocks.side),
        group=group_size(csr.backend, _GROUP),
    )


def as_best_on_a_gpu(csr: Csr, vectors: int) -> Pieces:
    """Returns the matrix in pieces for a GPU, to be multiplied by so many vectors."""
    blocks = Blocks.of(csr, likely_side(csr.pattern, csr.dtype.itemsize))
    return Pieces(csr, blocks, _tiling_on_a_gpu(csr, blocks, vectors), vectors)


def as_best(csr: Csr, vectors: int) -> Stored:
    """Returns the matrix in the format that suits it, its device and the number of vectors."""
    if vectors == 1:
        return spmv.as_best(csr)
    if csr.backend.traits.is_cpu:
        return _as_best_on_a_cpu(csr, vectors)
    return as_best_on_a_gpu(csr, vectors)


def bind_auto(backend: KernelBackend, stored: Stored, x: Buffer, y: Buffer) -> Launch:
    """Returns a launch that writes all of Y = A X, for a matrix that `as_best` has stored for this many vectors."""
    if not isinstance(stored, Pieces):
        return spmv.bind_auto(backend, stored, x, y)
    require_lanes(backend)
    tiling = stored.tiling
    rows, vectors = y.shape
    cols = x.shape[0]
    row_words = vectors // tiling.scalars
    tile_words = tiling.lanes * tiling.words
    sum_group = group_size(backend, _SUM_GROUP)
    program = build_for_scalars(
        backend,
        _SOURCE,
        y.dtype,
        PTX=backend.traits.ptx,
        SIDE=stored.side,
        PARTS=tiling.scalars * parts_of(y.dtype),
        LANES=tiling.lanes,
        WORDS=tiling.words,
        HEIGHT=tiling.height,
        UNROLL=tiling.unroll,
        GROUP=tiling.group,
        SUM_GROUP=sum_group,
        IS_RAGGED=int(any([row_words % tile_words, rows % stored.side, cols % stored.side])),
    )

    partials = stored.partial_sums
    tiles = ceil_div(row_words, tile_words)
    tile_groups = ceil_div(stored.slices * tiling.height * tiling.lanes, tiling.group)
    arguments = (rows, cols, row_words, stored.slices, tile_groups, *stored.buffers, x, y, partials)
    multiply = program.bind("spmm_pieces", (tiles * tile_groups,), (tiling.group,), *arguments)
    cuts = stored.cuts.shape[0]
    if not cuts:
        return multiply

    words = stored.side * row_words
    lanes = min(_MOST_SUM_LANES, _power_of_two_from(row_words))
    groups = stored.long_cuts * ceil_div(words, lanes) + ceil_div((cuts - stored.long_cuts) * words, sum_group)
    arguments = (rows, row_words, cuts, stored.long_cuts, lanes, stored.cuts, partials, y)
    return in_sequence(multiply, program.bind("add_pieces", (groups,), (sum_group,), *arguments))
