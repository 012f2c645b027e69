"""Launches `auto`: the sliced kernel, or on a CPU plain CSR."""

from matmark.devices.backend import Buffer, KernelBackend, Launch
from matmark.kernels.program import beside, build, ceil_div, group_size, in_sequence
from matmark.suites.spmv.cusp_kernels import bind_cusp, require_teams
from matmark.suites.spmv.device_matrix import Stored
from matmark.suites.spmv.layouts.formats import Layout
from matmark.suites.spmv.layouts.slice_plan import IDLE, LANES
from matmark.suites.spmv.layouts.slices import SLICES_PER_GROUP, Sliced

_WIDE_SLICE = 16  # from here on, fetching eight slots at once is worth the registers
_SCATTERED_LINES = 16  # from here on x is the limit, and a large group shares more of it in the first-level cache


def _bind_sliced(backend: KernelBackend, layout: Sliced, arrays: tuple[Buffer, ...], x: Buffer, y: Buffer) -> Launch:
    group = group_size(backend, SLICES_PER_GROUP * LANES if layout.lines_per_slot > _SCATTERED_LINES else 128)
    program = build(
        backend,
        beside(__file__, "spmv_sliced.cl"),
        y.dtype,
        GROUP=group,
        IDLE=IDLE,
        UNROLL=8 if layout.mean_width >= _WIDE_SLICE else 4,
        SORTED=int(layout.window > 0),
        SHARED_ROWS=int(layout.largest_team > 1),
        TEAM=1 if layout.window else layout.largest_team,
    )
    pieces = backend.empty((int(layout.piece_starts[-1]),), y.dtype)
    groups = len(layout.headers) * LANES // group
    launch = program.bind("sliced", (groups,), (group,), layout.rows, *arrays[:5], x, y, pieces)
    if not (cut_rows := len(layout.cut_rows)):
        return launch
    join = program.bind("join_pieces", (ceil_div(cut_rows, group),), (group,), cut_rows, *arrays[5:], pieces, y)
    return in_sequence(launch, join)


def bind_auto(backend: KernelBackend, stored: Stored, x: Buffer, y: Buffer) -> Launch:
    require_teams(backend)
    if isinstance(stored.layout, Sliced):
        return _bind_sliced(backend, stored.layout, stored.buffers, x, y)
    return bind_cusp(backend, "csr_scalar", stored, x, y)


def explain_auto(layout: Layout) -> str:
    on_a_cpu = "CSR, a row at a time, since a CPU streams best along rows"
    return layout.explain() if isinstance(layout, Sliced) else on_a_cpu
