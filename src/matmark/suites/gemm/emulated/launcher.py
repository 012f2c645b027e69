"""Launches an emulated product as one CUDA graph, in which the guard decides on the card whether cuBLAS runs."""

from typing import TYPE_CHECKING

from matmark.devices.backend import Buffer, Launch
from matmark.devices.cuda_graph import ConditionalGraph
from matmark.devices.launches import Reporting
from matmark.kernels.program import in_sequence
from matmark.kernels.tensor_cores import require_architecture
from matmark.libraries import cublas
from matmark.suites.gemm.emulated.steps import NATIVE, Emulation, options_for

if TYPE_CHECKING:
    from matmark.devices.cuda import CudaBackend

library = cublas.library


def bind_emulated(backend: "CudaBackend", a: Buffer, b: Buffer, c: Buffer, alpha: float, beta: float) -> Launch:
    require_architecture(backend, backend.architecture >= 80, "8.0 or later")
    if not options_for(a.shape[0], b.shape[1], a.shape[1], c.dtype.itemsize).size:
        native = cublas.bind_cublas(backend, "NORMAL", a, b, c, alpha, beta)
        return Reporting(native, lambda: {"algorithm": NATIVE, "workspace_bytes": 0})
    emulation, graph = Emulation(backend, a, b, c, alpha, beta, in_graph=True), ConditionalGraph()
    native = cublas.bind_capturable(backend, graph.stream, a, b, c, alpha, beta)
    graph.capture(in_sequence(emulation.bind_guard(graph.condition), emulation.compute), native)
    workspace_bytes = emulation.workspace_bytes + cublas.WORKSPACE_BYTES
    return Reporting(graph.launch, lambda: {"algorithm": emulation.chosen(), "workspace_bytes": workspace_bytes})
