"""Launches NumPy's product, into memory that exists already."""

import numpy as np
import threadpoolctl

from matmark.devices.backend import Backend, Buffer, Launch
from matmark.devices.info import DeviceInfo
from matmark.records.precision import PRECISIONS, row_of_dtype


def library(_device: DeviceInfo) -> str:
    """The BLAS that NumPy has loaded, with its threads."""
    pools = [pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
    own = [pool for pool in pools if "numpy" in pool["filepath"]] or pools
    return "; ".join(f"{p['internal_api']} {p['version']}, {p['num_threads']} threads" for p in own) or "unknown"


def bind_numpy(_backend: Backend, a: Buffer, b: Buffer, c: Buffer, alpha: float = 1, beta: float = 0) -> Launch:
    """NumPy has no alpha or beta, and its BLAS no narrow type. Scaling and converting cost further passes."""
    row = row_of_dtype(a.dtype)
    real = np.dtype(PRECISIONS[row.widened].dtype) if row.widened else c.dtype
    given = [each.handle.T if each.is_transposed else each.handle for each in (a, b)]
    wide = [np.empty_like(each, real) if row.widened else each for each in given]
    product = c.handle if beta == 0 and real == c.dtype else np.empty(c.shape, real)

    def launch() -> None:
        for target, source in zip(wide, given, strict=True) if row.widened else ():
            np.copyto(target, source)
        np.matmul(wide[0], wide[1], out=product)
        if alpha != 1:
            np.multiply(product, alpha, out=product)
        if beta != 0:
            np.multiply(c.handle, beta, out=c.handle, casting="unsafe")
            np.add(c.handle, product, out=c.handle, casting="unsafe")
        elif product is not c.handle:
            np.copyto(c.handle, product, "unsafe")

    return launch
