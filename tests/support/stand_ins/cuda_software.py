"""Plays CuPy, NVIDIA's driver and its libraries in several versions, and runs the default plan's CUDA cases on them.

It also runs a batch and BLOCK_SCALED, which that plan lacks.

A stand-in computes nothing. Like the real software, it fails a call that its version does not have. Run as a program,
this prints each installation's outcomes as JSON; it needs a process of its own, because it replaces modules.
"""

import ctypes
import gc
import json
import sys
from dataclasses import dataclass
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np

from matmark.devices import libcuda, probe
from matmark.devices.device import Device
from matmark.errors import Unsupported
from matmark.records.precision import PRECISIONS
from matmark.suites.catalog import SUITES
from tests.support.builders import job_on


@dataclass(frozen=True)
class Installation:
    driver: tuple[int, int]  # the newest CUDA that it supports
    nvrtc: tuple[int, int]
    cublas: tuple[int, int, int]
    cusparse: tuple[int, int, int]
    capability: tuple[int, int] = (9, 0)
    is_from_pip: bool = True


_CUDA_12_PINS = {"nvrtc": (12, 9), "cublas": (12, 9, 2), "cusparse": (12, 5, 10)}
INSTALLATIONS = {
    "driver 525": Installation((12, 0), **_CUDA_12_PINS),
    "driver 535": Installation((12, 2), **_CUDA_12_PINS),
    "driver 545": Installation((12, 3), **_CUDA_12_PINS),
    "V100": Installation((13, 0), **_CUDA_12_PINS, capability=(7, 0)),
    "toolkit 12.0": Installation((12, 0), (12, 0), (12, 0, 1), (12, 0, 0), is_from_pip=False),
    "CUDA 13.0": Installation((13, 0), (13, 0), (13, 1, 0), (12, 6, 3)),
    "CUDA 13.5": Installation((13, 0), (13, 5), (13, 11, 0), (12, 9, 8), is_from_pip=False),
}

# Every function that matmark calls, by the first version that has it. CUDA 12.0 is the oldest that counts.
# The driver's are from cudaTypedefs.h.
FUNCTIONS = {
    "driver": {
        (12, 0): """cuCtxGetCurrent cuCtxSynchronize cuDeviceGetAttribute cuGraphAddHostNode cuGraphAddKernelNode
            cuGraphAddMemcpyNode cuGraphAddMemsetNode cuGraphCreate cuGraphDestroy cuGraphExecDestroy cuGraphGetEdges
            cuGraphGetNodes cuGraphInstantiate cuGraphLaunch cuGraphNodeGetType cuMemAddressFree cuMemAddressReserve
            cuMemCreate cuMemGetAllocationGranularity cuMemMap cuMemRelease cuMemSetAccess cuMemUnmap
            cuStreamEndCapture cuTensorMapEncodeTiled""",
        (12, 3): "cuGraphAddNode cuGraphConditionalHandleCreate cuStreamBeginCaptureToGraph",
    },
    "cublas": {
        (12, 0): """create gemm_ex gemm_strided_batched_ex get_version set_pointer_mode set_stream set_workspace
            sgemm_strided_batched""",
        (12, 9): "set_emulation_strategy",
        (13, 1): """set_fixed_point_emulation_mantissa_bit_count_pointer set_fixed_point_emulation_mantissa_control
            set_fixed_point_emulation_max_mantissa_bit_count""",
    },
    "cublasLt": {
        (12, 0): """create get_version matmul matmul_algo_config_get_attribute matmul_algo_get_heuristic
            matmul_desc_create matmul_desc_destroy matmul_desc_set_attribute matmul_preference_create
            matmul_preference_destroy matmul_preference_set_attribute matrix_layout_create matrix_layout_destroy
            matrix_layout_set_attribute""",
    },
    "cusparse": {
        (12, 0): """create create_coo create_csr create_dn_mat create_dn_vec destroy_dn_mat destroy_dn_vec
            destroy_sp_mat get_version set_stream sp_mm sp_mm_buffer_size sp_mm_preprocess sp_mv sp_mv_buffer_size""",
        (12, 1): "create_bsr create_sliced_ell",
        (12, 3): "sp_mv_preprocess",
        (12, 9): """sp_mv_op sp_mv_op_buffer_size sp_mv_op_create_descr sp_mv_op_create_plan sp_mv_op_destroy_descr
            sp_mv_op_destroy_plan""",
    },
}
_FIRST_SPMV_ON_BSR = 12, 6, 3

state = SimpleNamespace(installed=None, called=set())
_TENSOR_MAP = ctypes.create_string_buffer(128)


class LibraryError(Exception):
    status = "INVALID_VALUE"


class Bindings:
    """One module of NVIDIA's bindings. `answers` are the functions that return more than a handle."""

    cuBLASError = cuBLASLtError = cuSPARSEError = LibraryError

    def __init__(self, name, software, answers, **constants):
        self._types = MagicMock()
        vars(self).update(constants)
        for first_version, functions in FUNCTIONS[name].items():
            for function in functions.split():
                answer = answers.get(function, lambda *_: 1)
                setattr(self, function, self._function(f"{name}.{function}", software, first_version, answer))

    def _function(self, name, software, first_version, answer):
        def function(*arguments):
            if getattr(state.installed, software) < first_version:
                raise RuntimeError(f"function {name} not found")
            state.called.add(name)
            result = answer(*arguments)
            if software != "driver":
                return result
            return self.CUresult.CUDA_SUCCESS, *(result if isinstance(result, tuple) else [result])

        return function

    def __getattr__(self, name):
        if name[0].isupper() or name.startswith("cuuint"):
            return getattr(self._types, name)
        raise AttributeError(f"{name} is not in FUNCTIONS: look up the first version that has it")


def _suggest_one_algorithm(*arguments):
    ctypes.c_int.from_address(arguments[-1]).value = 1


def _spmv_buffer_size(*arguments):
    if arguments[-1] == "BSR_ALG1" and state.installed.cusparse < _FIRST_SPMV_ON_BSR:
        raise LibraryError("INVALID_VALUE (3)")
    return 64


def _cupy():
    cupy = MagicMock()
    cupy.cuda.UnownedMemory = lambda *_: None  # a mock would keep the owner alive
    cupy.cuda.nvrtc.getVersion = lambda: state.installed.nvrtc
    cupy.cuda.nvrtc.getSupportedArchs = lambda: (70, 90)
    cupy.cuda.nvrtc.getCUBIN = lambda _: b""
    cupy.cuda.runtime.driverGetVersion = lambda: 1000 * state.installed.driver[0] + 10 * state.installed.driver[1]
    limits = {"multiProcessorCount": 132, "maxThreadsPerBlock": 1024, "l2CacheSize": 1 << 20, "totalGlobalMem": 1 << 36}
    limits |= {"sharedMemPerBlock": 48 << 10, "sharedMemPerBlockOptin": 227 << 10}

    def properties(_card):
        major, minor = state.installed.capability
        return {**limits, "major": major, "minor": minor}

    cupy.cuda.runtime.getDeviceProperties = properties
    cupy.cuda.Device().mem_info = 1 << 26, 1 << 36
    return cupy


def install_modules():
    def cublas_version(*_):
        return int(np.dot(state.installed.cublas, (10000, 100, 1)))

    def cusparse_version(_handle):
        return int(np.dot(state.installed.cusparse, (1000, 100, 1)))

    of_driver = {
        "cuGraphGetNodes": lambda *_: ([1], 1),
        "cuGraphGetEdges": lambda *_: ([1], [1], 1),
        "cuMemGetAllocationGranularity": lambda *_: 2 << 20,
        "cuTensorMapEncodeTiled": lambda *_: SimpleNamespace(getPtr=lambda: ctypes.addressof(_TENSOR_MAP)),
    }
    algorithms = ("CSR_ALG1", "CSR_ALG2", "COO_ALG1", "SELL_ALG1", "BSR_ALG1")
    libraries = SimpleNamespace(
        cublas=Bindings("cublas", "cublas", {"get_version": cublas_version}),
        cublasLt=Bindings(
            "cublasLt",
            "cublas",
            {"get_version": cublas_version, "matmul_algo_get_heuristic": _suggest_one_algorithm},
            get_matmul_desc_attribute_dtype=lambda _: np.int32,
            get_matmul_algo_config_attribute_dtype=lambda _: np.int32,
            matmul_heuristic_result_dtype=np.dtype("V96"),
            MatmulAlgoConfigAttribute=dict.fromkeys(("ID", "TILE_ID", "SPLITK_NUM"), 0),
        ),
        cusparse=Bindings(
            "cusparse",
            "cusparse",
            {"get_version": cusparse_version, "sp_mv_buffer_size": _spmv_buffer_size},
            SpMVAlg={name: name for name in algorithms},
            SpMMAlg={name: name for name in ("CSR_ALG1", "CSR_ALG2", "CSR_ALG3", "COO_ALG4", "BSR_ALG1")},
        ),
    )
    cupy = _cupy()
    sys.modules.update({"cupy": cupy, "cupy.cuda": cupy.cuda, "cupyx": SimpleNamespace(empty_pinned=np.empty)})
    sys.modules["cuda.bindings"] = SimpleNamespace(driver=Bindings("driver", "driver", of_driver))
    sys.modules["nvmath.bindings"] = libraries


def _device_of(installation):
    packages = {"nvidia-cusparse": "{}.{}.{}.1".format(*installation.cusparse)} if installation.is_from_pip else {}
    probe.installed_versions = lambda _backend: packages
    card = libcuda.CudaCard(0, "NVIDIA X", "1" * 32, "0000:01:00.0", 1 << 36, installation.capability, False)
    return probe.assemble([card], installation.driver, "", [])[0]


def _operands(backend, case):
    """Returns small operands for a launcher that calls a library."""
    row = PRECISIONS[case.precision]
    if case.suite in ("spmv", "spmm"):
        vector = backend.empty((6,) if case.suite == "spmv" else (6, 8), row.dtype)
        pattern = SimpleNamespace(rows=6, cols=6, entries=6)
        return SimpleNamespace(pattern=pattern, buffers=[vector] * 3, side=3, slice_rows=32), vector, vector
    if case.suite == "batched":
        return [backend.empty((4, 8, 8), row.dtype)] * 3
    shape = (256, 256) if case.batch == 1 else (case.batch, 256, 256)
    factor = backend.empty(shape, row.dtype)
    return factor, factor, backend.empty(shape, row.result_dtype), 1, 0


def _outcome(device, suite, case):
    """Binds a case, and launches it if its launcher calls a library. The others only launch kernels through CuPy."""
    try:
        kernel = suite.kernel(case.kernel)
        backend = device.backend("cuda")
        bind, _ = kernel.bind_case(backend, device.info, case)
        if kernel.is_peer or case.kernel.startswith("emulated"):
            bind(*_operands(backend, case))()
    except Unsupported as error:
        return f"unsupported: {error}"
    except Exception as error:
        return f"failed: {error!r}"
    return "ok"


def _use_graphs_and_moving_memory(backend):
    """Makes the driver's calls that the benchmarks make themselves."""
    from matmark.devices import cuda_graph, cuda_moving

    assert cuda_moving.can_move(backend)
    (buffer,) = cuda_moving.MovingBuffers(backend, ((4,), np.float32)).buffers
    cuda_graph.CapturedGraph(lambda: None).launch()
    graph = cuda_graph.BuiltGraph()
    copy = graph.add_copy([], buffer, cuda_graph.pinned(buffer))
    kernel = graph.add_kernel([copy, graph.add_clearing([], buffer)], MagicMock(), (1,), (1,), 0, buffer)
    graph.add_host_signal([kernel])
    graph.launch()
    cuda_graph.structure_of(graph.handle)


def _outcomes_on(installation):
    state.installed = installation
    device = Device(_device_of(installation))
    outcomes = {}
    jobs = [job_on(device.info, name, matrices="generated:fem:0.001") for name in SUITES]
    jobs.append(job_on(device.info, "gemm", sizes="2of256", precisions="bf16", kernels="cublas,cublaslt"))
    jobs.append(job_on(device.info, "gemm", precisions="fp8", modes="BLOCK_SCALED"))
    for job in jobs:
        suite = SUITES[job.suite]
        for group in job.groups():
            for case in group.cases:
                name = f"{suite.name} {case.kernel} {case.precision} {case.problem.get('mode', '')}".strip()
                if case.batch > 1:
                    name += " batch"
                if case.backend == "cuda" and name not in outcomes:
                    outcomes[name] = _outcome(device, suite, case)
    _use_graphs_and_moving_memory(device.backend("cuda"))
    gc.collect()
    return outcomes


if __name__ == "__main__":
    install_modules()
    outcomes = {name: _outcomes_on(installation) for name, installation in INSTALLATIONS.items()}
    print(json.dumps({"outcomes": outcomes, "called": sorted(state.called)}))
