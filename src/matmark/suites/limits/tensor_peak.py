"""Launches the kernel that finds the tensor cores' peak rate in one type. For single, that type is TF32."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from matmark.devices.backend import Buffer, Defines, Launch, require_dtype
from matmark.kernels import tensor_cores
from matmark.kernels.program import beside, build

if TYPE_CHECKING:
    from matmark.devices.cuda import CudaBackend

THREADS = 256
_STEPS, _CHAINS = 64, 8
_FOUR_SUMS = '"{%0, %1, %2, %3}, {%4, %4, %4, %4}, {%5, %5}, {%0, %1, %2, %3}"'


def _mma_sync(dtype: str, is_hopper: bool) -> tuple[dict[str, int | str], int, int]:
    """The definitions, and the instruction's rows and depth."""
    given, depth = ("f64", 8 if is_hopper else 4) if dtype == "float64" else tensor_cores.PTX_TYPES[dtype]
    # Some cards sum in half twice as fast as in single.
    sums = {"f16": "f16", "s8": "s32", "f64": "f64"}.get(given, "f32")
    sum_type, letter = {"f32": ("float", "f"), "f64": ("double", "d")}.get(sums, ("int", "r"))
    rows, operands = 16, _FOUR_SUMS
    if given == "f16":
        operands = operands.replace(", %2, %3", "")
    elif depth == 4:
        rows, operands = 8, '"{%0, %1}, {%4}, {%5}, {%0, %1}"'
    defines: dict[str, int | str] = {
        "INSTRUCTION": f'"m{rows}n8k{depth}.row.col.{sums}.{given}.{given}.{sums}"',
        **{"OPERANDS": operands, "SUM": sum_type, "SUM_IS": f'"+{letter}"', "SUMS_ARE_HALVES": int(sums == "f16")},
        **({"FACTOR": "double", "FACTOR_IS": '"d"'} if given == "f64" else {"FACTOR": "uint", "FACTOR_IS": '"r"'}),
    }
    return defines | {"CHAINS": _CHAINS}, rows, depth


@dataclass(frozen=True)
class TensorPeak:
    defines: Defines
    blocks: int
    flops: int
    total: int  # of each thread, for operands of 1

    @classmethod
    def of(cls, backend: "CudaBackend", dtype: np.dtype[Any], may_use_wgmma: bool = True) -> "TensorPeak":
        require_dtype(backend, dtype)
        is_hopper, units = backend.architecture == tensor_cores.HOPPER, backend.traits.compute_units
        # Later cards have faster instructions than these, so the rate would be no peak.
        is_known = backend.architecture >= 80 and (backend.architecture <= 90 or dtype == np.float64)
        tensor_cores.require_architecture(backend, is_known, "8.0 to 9.0")
        if is_hopper and may_use_wgmma and dtype != np.float64:
            defines = tensor_cores.wgmma_defines(dtype.name) | {
                "SHARED_BYTES": (40 << 10) + tensor_cores.ALIGNMENT_BYTES
            }
            blocks, rounds, depth, outputs, counted = units, 128, 32 // dtype.itemsize, 2 * 64 * 256, 2
        else:
            defines, rows, depth = _mma_sync(dtype.name, is_hopper)
            blocks, rounds, outputs, counted = 4 * units, 8, THREADS // 32 * _CHAINS * rows * 8, _CHAINS
        terms = rounds * _STEPS * depth
        return cls(
            defines | {"ROUNDS": rounds, "STEPS": _STEPS, "BAND": 1},
            blocks,
            2 * blocks * outputs * terms,
            counted * terms,
        )

    def bind(self, backend: "CudaBackend", a: Buffer, b: Buffer, totals: Buffer) -> Launch:
        headers = tensor_cores.TILES, *[tensor_cores.WGMMA] * ("SUMS" in self.defines)
        program = build(backend, (*headers, *beside(__file__, "tensor_peak.cu")), np.float32, **self.defines)
        return program.bind("tensor_peak", (self.blocks,), (THREADS,), a, b, totals)
