"""Compiles the steps of an emulated product, and binds them to its matrices.

A line is a row of A, or a column of B. The steps are:
1. The guard measures every line, and chooses the cheapest option that keeps the error bound, or the native product.
   If it chose that for lines with zeros, a second bound may still find an option.
2. Splitting scales each line and cuts its values into pieces: a byte for each modulus, or for floats two halves.
3. Multiplying takes the pieces' products on tensor cores.
4. Rebuilding, for doubles, joins the products' residues into C.
"""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from matmark.devices.backend import Array, Buffer, KernelBackend, Launch, Program, upload
from matmark.errors import Unsupported
from matmark.kernels.program import beside, build, ceil_div, in_sequence
from matmark.suites.gemm.emulated import moduli
from matmark.suites.gemm.emulated.multiplying import HEADER, Factors, Multiplier, multiplier_of
from matmark.suites.gemm.emulated.options import LONGEST_K_IN_BYTES, options_for
from matmark.suites.gemm.emulated.workspace import GROUP, Layout, Lines

NATIVE = "native"  # the algorithm's name where nothing is emulated
_GUARD, _SPLIT, _REBUILD = beside(__file__, "guard.cl", "split.cl", "rebuild.cl")
_THREADS_OF_A_LINE = 32  # in sum_lines, if the lines lie along memory
_PADDED_TILE_VALUES = {8: 32 * 137, 4: 32 * 145}  # in split, by the bytes of a value. Some GPUs lack the room
# By the bytes of a value: the logarithm of a line's largest norm, and of its least, negated.
_RANGES = {8: 400, 4: 50}

Workspace = Mapping[str, Buffer]  # as `Layout.buffers` lists them


@dataclass(frozen=True)
class Verdict:
    """What the guard chose last."""

    algorithm: str  # "native", "2 halves", "14 moduli" or more
    wants_second_bound: bool


def _bind(program: Program, kernel: str, groups: int, *arguments: object) -> Launch:
    return program.bind(kernel, (groups,), (GROUP,), *arguments)


class _Operand:
    """The workspace and the steps of A or of B."""

    def __init__(self, lines: Lines, workspace: Workspace, constants: Buffer) -> None:
        self.log_norms = workspace[f"{lines.name} log_norms"]
        self.evenness = workspace[f"{lines.name} evenness"]
        self.pieces = workspace[f"{lines.name} pieces"]
        sums = workspace[f"{lines.name} sums"]
        self._sides = lines.count, lines.length
        self._is_across = int(lines.is_across)

        # All but the matrix is settled here, so that a repeated product has little left to do.
        if lines.is_across:
            self.summing_groups = lines.parts * lines.padded // GROUP
            self.summing_arguments = lines.count, lines.part_length, sums
        else:
            self.summing_groups = ceil_div(_THREADS_OF_A_LINE * lines.count, GROUP)
            self.summing_arguments = lines.count, 0, sums
        self.judging_arguments = lines.count, lines.parts, sums, self.log_norms, self.evenness
        self._splitting_groups = lines.groups * lines.levels
        self._splitting_arguments = self.log_norms, workspace["verdict"], constants, self.pieces

    def bind_splitting(self, program: Program, matrix: Buffer) -> Launch:
        """Returns the launch that fills `pieces`, with the kind for which the program is compiled."""
        arguments = *self._sides, self._is_across, matrix, *self._splitting_arguments
        return _bind(program, "split", self._splitting_groups, *arguments)


class Emulation:
    """C = alpha A B + beta C, for any matrices of a layout that has options, one product at a time.

    Launch what `bind_guard` returns, and then what `bind_product` does. When the guard chooses the native product,
    that leaves C alone, and the caller must run the native one. In a CUDA graph, the guard sets `condition` for it.
    Without a `workspace`, one is allocated.
    """

    def __init__(
        self, backend: KernelBackend, layout: Layout, workspace: Workspace | None = None, condition: int | None = None
    ) -> None:
        if "float64" not in backend.traits.dtypes:
            raise Unsupported("emulation needs double arithmetic, even for a product in single; this device has none")
        if workspace is None:
            workspace = {name: backend.empty(*kind) for name, kind in layout.buffers().items()}
        self.workspace_bytes = sum(buffer.nbytes for buffer in workspace.values())
        self._backend = backend
        self.layout = layout
        self._verdict = workspace["verdict"]
        self._residues = workspace["residues"]
        self._options = upload(backend, options_for(layout).view(np.int32).reshape(-1, 3))
        self._constants = upload(backend, moduli.constants())
        self._weights = upload(backend, moduli.rebuilding_weights())

        value_bytes = layout.dtype.itemsize
        has_room = _PADDED_TILE_VALUES[value_bytes] * value_bytes <= backend.traits.local_memory_bytes
        self._defines = {"RANGE": _RANGES[value_bytes], "PADS_TILE": int(has_room)}
        defines = {**self._defines, "MAGNITUDES": 0, "IN_GRAPH": int(condition is not None)}
        self._program = build(backend, (HEADER, _GUARD, _SPLIT), layout.dtype, **defines)
        self._a = _Operand(layout.rows, workspace, self._constants)
        self._b = _Operand(layout.columns, workspace, self._constants)
        groups = layout.rows.groups + layout.columns.groups
        judged = layout.rows.length, layout.rows.groups, *self._a.judging_arguments, *self._b.judging_arguments
        self._judge_lines = _bind(self._program, "judge_lines", groups, *judged)
        counted_lists: list[object] = []
        for buffer in (self._a.evenness, self._b.evenness, self._options):
            counted_lists += [buffer.shape[0], buffer]
        self._choose = _bind(self._program, "choose", 1, *counted_lists, self._verdict, np.uint64(condition or 0))
        self._last_steps: dict[bool, tuple[Multiplier, Program | None]] = {}  # by whether they read C

    def bind_guard(self, a: Buffer, b: Buffer) -> Launch:
        """Returns a launch of the guard, with its first bound."""
        groups = self._a.summing_groups + self._b.summing_groups
        operands = *self._a.summing_arguments, a, *self._b.summing_arguments, b
        k = self.layout.rows.length
        sum_lines = _bind(self._program, "sum_lines", groups, k, self._a.summing_groups, *operands)
        return in_sequence(sum_lines, self._judge_lines, self._choose)

    def bind_second_bound(self, a: Buffer, b: Buffer) -> Launch:
        """Returns a launch that chooses again, from a product of the values' sizes, if the verdict wants that."""
        rows, columns = self.layout.rows, self.layout.columns
        splitting = build(self._backend, (HEADER, _SPLIT), self.layout.dtype, **self._defines, MAGNITUDES=1)
        options = self._options.shape[0], self._options
        return in_sequence(
            self._b.bind_splitting(splitting, b),
            self._a.bind_splitting(splitting, a),
            self._multiplier_of_sizes.bind(rows.count, columns.count, rows.levels, self._verdict),
            _bind(self._program, "choose_again", 1, rows.length, *options, self._verdict),
        )

    @functools.cached_property
    def _multiplier_of_sizes(self) -> Multiplier:
        factors = Factors(self.layout, self._a.pieces, self._b.pieces, planes=1, dtype="float64")
        return multiplier_of(self._backend, factors, {"MAGNITUDES": 1})

    def bind_product(self, a: Buffer, b: Buffer, c: Buffer, alpha: float, beta: float) -> Launch:
        """Returns a launch of the steps after the guard."""
        layout = self.layout
        reads_c = bool(beta != 0)
        if reads_c not in self._last_steps:
            self._last_steps[reads_c] = self._build_last_steps(reads_c)
        multiplier, rebuilding = self._last_steps[reads_c]

        # pieces.h's RESULT_ARGUMENTS.
        sides = layout.rows.count, layout.columns.count
        factors = layout.dtype.type(alpha), layout.dtype.type(beta)
        result = *sides, *factors, self._verdict, self._a.log_norms, self._b.log_norms, c
        # B comes first, since the guard has just read it, and some of it is still in the cache.
        steps = [
            self._b.bind_splitting(self._program, b),
            self._a.bind_splitting(self._program, a),
            multiplier.bind(*result, layout.slices, self._constants, self._residues),
        ]
        if rebuilding is not None:
            steps.append(_bind(rebuilding, "rebuild", layout.residue_groups, *result, self._weights, self._residues))
        return in_sequence(*steps)

    def _build_last_steps(self, reads_c: bool) -> tuple[Multiplier, Program | None]:
        """Returns the multiplier, and the program that rebuilds doubles. Floats are written by the multiplier."""
        layout = self.layout
        factors = Factors(layout, self._a.pieces, self._b.pieces, layout.planes, layout.dtype.name)
        writing_c = {"MAGNITUDES": 0, "EVEN": int(layout.columns.count % 2 == 0), "READS_C": int(reads_c)}
        if not layout.is_double:
            return multiplier_of(self._backend, factors, writing_c), None
        rebuilding = build(self._backend, (HEADER, _REBUILD), layout.dtype, MOST_MODULI=layout.planes, **writing_c)
        return multiplier_of(self._backend, factors, {"MAGNITUDES": 0}), rebuilding

    def verdict(self, read: Callable[[Buffer], Array]) -> Verdict:
        """Returns what the guard chose last. `read` must wait for it, as a back end's does."""
        count, _log_norm, least_sum = read(self._verdict).tolist()
        if count == 0:
            return Verdict(NATIVE, least_sum > 0 and self.layout.rows.length <= LONGEST_K_IN_BYTES)
        return Verdict(f"{count} moduli" if self.layout.is_double else "2 halves", wants_second_bound=False)
