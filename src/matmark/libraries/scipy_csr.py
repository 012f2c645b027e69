"""Launches the routine behind SciPy's `a @ x`, without the allocation of y that the operator adds."""

from typing import Any

from scipy.sparse._sparsetools import csr_matvec

from matmark.devices.backend import Backend, Buffer, Launch


def bind_scipy(_backend: Backend, stored: Any, x: Buffer, y: Buffer) -> Launch:
    arguments = (y.shape[0], x.shape[0], *(buffer.handle for buffer in stored.buffers), x.handle, y.handle)

    def launch() -> None:
        y.handle.fill(0)
        csr_matvec(*arguments)

    return launch
