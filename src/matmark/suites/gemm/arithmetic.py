"""Finds out to which format a product rounds its inputs, by running it at its own size on operands that tell."""

import numpy as np

from matmark.devices.backend import Array, Backend
from matmark.suites.dense import Bind, DenseProblem

_THIRDS = 4 / 3  # 1.0101…, which loses about half a unit in the last place of every format
_TINY = 2.0**-50  # beside 1, this is lost in FP16 at any scale, and kept by the others
_LARGEST_ERRORS = {"fp64": 2.0**-45, "fp32": 2.0**-17, "tf32": 2.0**-9.5, "bf16": 2.0**-6}


def probe(backend: Backend, problem: DenseProblem, bind: Bind) -> str:
    """Empty if the answers fit no format."""

    def product(a: Array, b: Array) -> Array:
        # With the timed call's alpha and beta, since a library may choose its kernel by them.
        return problem.result(backend, bind, [a, b, np.zeros(problem.shapes[2], problem.dtype)]) / problem.alpha

    a, b = (np.zeros(shape, problem.dtype) for shape in problem.shapes[:2])
    a[:, 0] = b[0] = _THIRDS
    if len(b) > 2:  # these meet only zeros, and keep a scale from making the largest element exact
        a[:, 1] = b[2] = 2
    result = product(a, b)
    error = max(abs(float(extreme) / _THIRDS**2 - 1) for extreme in (result.min(), result.max()))
    by_mantissa = next((name for name, largest in _LARGEST_ERRORS.items() if error <= largest), "")

    if not by_mantissa or problem.dtype == np.float16:  # which has no wider range to lose
        return by_mantissa if by_mantissa in ("", "bf16") else "fp16"

    a[:, :3] = b[:3] = 0
    (a if a.size > 1 else b)[-1, -1] = 1
    a[0, 0] = b[0, 0] = _TINY
    if product(a, b)[0, 0] == 0:
        return "" if by_mantissa == "bf16" else "fp16"
    # A lone element can be scaled into FP16's range, so that FP16 and TF32 look alike.
    return "" if by_mantissa == "tf32" and a.size == b.size == 1 else by_mantissa
