"""Launches NumPy's product, into memory that exists already."""

import numpy as np
import threadpoolctl

from matmark.devices.backend import Backend, Buffer, Launch
from matmark.devices.info import DeviceInfo


def library(_device: DeviceInfo) -> str:
    """The BLAS that NumPy has loaded, with its threads."""
    pools = [pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
    own = [pool for pool in pools if "numpy" in pool["filepath"]] or pools
    return "; ".join(f"{p['internal_api']} {p['version']}, {p['num_threads']} threads" for p in own) or "unknown"


def bind_numpy(_backend: Backend, a: Buffer, b: Buffer, c: Buffer, alpha: float = 1, beta: float = 0) -> Launch:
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
