"""Launches the host's peers: NumPy's BLAS and SciPy's CSR product, both into memory that exists already."""

import numpy as np
import threadpoolctl
from scipy.sparse._sparsetools import csr_matvec

from matmark.devices.backend import Buffer, Launch


def blas_description() -> str:
    """The BLAS that NumPy has loaded, with its threads."""
    pools = [pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
    own = [pool for pool in pools if "numpy" in pool["filepath"]] or pools
    return "; ".join(f"{p['internal_api']} {p['version']}, {p['num_threads']} threads" for p in own) or "unknown"


def bind_numpy(a: Buffer, b: Buffer, c: Buffer, alpha: float, beta: float) -> Launch:
    """NumPy has no alpha or beta, so those that are not 1 and 0 cost further passes over C."""
    product = c.handle if beta == 0 else np.empty_like(c.handle)

    def launch() -> None:
        np.matmul(a.handle, b.handle, out=product)
        if alpha != 1:
            np.multiply(product, alpha, out=product)
        if beta != 0:
            np.multiply(c.handle, beta, out=c.handle)
            np.add(c.handle, product, out=c.handle)

    return launch


def bind_scipy(csr: tuple[Buffer, ...], x: Buffer, y: Buffer) -> Launch:
    """The routine behind `a @ x`, without the allocation of y that the operator adds."""
    arguments = (y.shape[0], x.shape[0], *(buffer.handle for buffer in csr), x.handle, y.handle)

    def launch() -> None:
        y.handle.fill(0)
        csr_matvec(*arguments)

    return launch
