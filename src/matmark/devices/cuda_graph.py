"""CUDA graphs, captured or built node by node. CuPy has only capture, so the rest goes to the driver."""

import ctypes
import weakref
from collections.abc import Sequence
from typing import Any

import cupy
import cupyx
from cuda.bindings import driver

from matmark.devices.backend import Array, Buffer, Launch
from matmark.devices.cuda_driver import call

Node = Any
Pinned = Array
_NODE_KINDS = ("kernel", "copy", "memset", "host function")  # CUgraphNodeType


def _filled(structure: Any, **fields: object) -> Any:
    for name, value in fields.items():
        setattr(structure, name, value)
    return structure


def pinned(like: Buffer) -> Pinned:
    array: Pinned = cupyx.empty_pinned(like.shape, like.dtype)
    return array


def structure_of(graph: int) -> tuple[list[str], list[tuple[int, int]]]:
    """Its nodes' kinds and its edges, as CUDA holds them."""
    nodes, _ = call(driver.cuGraphGetNodes, graph, call(driver.cuGraphGetNodes, graph)[-1])
    tails, heads, *_ = call(driver.cuGraphGetEdges, graph, call(driver.cuGraphGetEdges, graph)[-1])
    kinds = [int(*call(driver.cuGraphNodeGetType, node)) for node in nodes]
    numbers = {int(node): number for number, node in enumerate(nodes)}
    edges = sorted((numbers[int(tail)], numbers[int(head)]) for tail, head in zip(tails, heads, strict=True))
    return [_NODE_KINDS[kind] if kind < len(_NODE_KINDS) else f"type {kind}" for kind in kinds], edges


class CapturedGraph:
    def __init__(self, launches: Launch) -> None:
        with cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            launches()
            self._graph = stream.end_capture()
        self._launches, self.handle = launches, int(self._graph.graph)

    def launch(self) -> None:
        self._graph.launch()


class ConditionalGraph:
    """Some launches, and after them others that run only if a kernel has set `condition`."""

    def __init__(self) -> None:
        (self._context,), (self._graph,) = call(driver.cuCtxGetCurrent), call(driver.cuGraphCreate, 0)
        weakref.finalize(self, driver.cuGraphDestroy, self._graph).atexit = False
        (self._condition,) = call(driver.cuGraphConditionalHandleCreate, self._graph, self._context, 0, 0)
        self._stream = cupy.cuda.Stream(non_blocking=True)
        self.condition, self.stream = int(self._condition), int(self._stream.ptr)

    def _capture_into(self, graph: Any, launches: Launch) -> None:
        mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED  # a library may load its kernels meanwhile
        call(driver.cuStreamBeginCaptureToGraph, self.stream, graph, None, None, 0, mode)
        try:
            with self._stream:
                launches()
        finally:
            call(driver.cuStreamEndCapture, self.stream)

    def capture(self, always: Launch, conditional: Launch) -> None:
        self._launches = always, conditional  # which keep their buffers alive
        self._capture_into(self._graph, always)
        nodes, count = call(driver.cuGraphGetNodes, self._graph, call(driver.cuGraphGetNodes, self._graph)[-1])
        node = _filled(driver.CUgraphNodeParams(), type=driver.CUgraphNodeType.CU_GRAPH_NODE_TYPE_CONDITIONAL)
        kind = driver.CUgraphConditionalNodeType.CU_GRAPH_COND_TYPE_IF
        _filled(node.conditional, handle=self._condition, type=kind, size=1, ctx=self._context)
        add_node = getattr(driver, "cuGraphAddNode_v2", driver.cuGraphAddNode)  # CUDA 13 gave it the plain name
        call(add_node, self._graph, nodes, None, count, node)
        self._capture_into(node.conditional.phGraph_out[0], conditional)
        (self._executable,) = call(driver.cuGraphInstantiate, self._graph, 0)
        weakref.finalize(self, driver.cuGraphExecDestroy, self._executable).atexit = False

    def launch(self) -> None:
        call(driver.cuGraphLaunch, self._executable, 0)


class BuiltGraph:
    """Whatever its nodes point at must outlive it."""

    def __init__(self) -> None:
        (self._context,), (self._graph,) = call(driver.cuCtxGetCurrent), call(driver.cuGraphCreate, 0)
        weakref.finalize(self, driver.cuGraphDestroy, self._graph).atexit = False
        self.handle, self._executable, self.launches = int(self._graph), None, 0
        # The host function is the C library's sem_post, since one in Python would wait for the interpreter's lock.
        self._libc, self._semaphore = ctypes.CDLL(None), (ctypes.c_ulonglong * 8)()
        self._libc.sem_init(self._semaphore, 0, 0)

    def _add(self, function: Any, after: Sequence[Node], *arguments: object) -> Node:
        return call(function, self._graph, list(after), len(after), *arguments)[0]

    def add_kernel(
        self, after: Sequence[Node], kernel: Any, groups: tuple[int], group: tuple[int], *arguments: int | Buffer
    ) -> Node:
        values = tuple(each.handle.data.ptr if isinstance(each, Buffer) else each for each in arguments)
        types = tuple(ctypes.c_void_p if isinstance(each, Buffer) else ctypes.c_int for each in arguments)
        node = _filled(driver.CUDA_KERNEL_NODE_PARAMS(), func=kernel.ptr, kernelParams=(values, types))
        _filled(node, gridDimX=groups[0], gridDimY=1, gridDimZ=1, blockDimX=group[0], blockDimY=1, blockDimZ=1)
        return self._add(driver.cuGraphAddKernelNode, after, node)

    def add_copy(self, after: Sequence[Node], target: Buffer | Pinned, source: Buffer | Pinned) -> Node:
        size, kinds = source.handle.nbytes if isinstance(source, Buffer) else source.nbytes, driver.CUmemorytype
        node = _filled(driver.CUDA_MEMCPY3D(), WidthInBytes=size, Height=1, Depth=1)
        for side, end in (("src", source), ("dst", target)):
            if isinstance(end, Buffer):
                place = {"MemoryType": kinds.CU_MEMORYTYPE_DEVICE, "Device": end.handle.data.ptr}
            else:
                place = {"MemoryType": kinds.CU_MEMORYTYPE_HOST, "Host": end.ctypes.data}
            _filled(node, **{side + name: value for name, value in (place | {"Pitch": size, "Height": 1}).items()})
        return self._add(driver.cuGraphAddMemcpyNode, after, node, self._context)

    def add_clearing(self, after: Sequence[Node], target: Buffer) -> Node:
        fields = {"dst": target.handle.data.ptr, "value": 0, "elementSize": 1, "width": target.handle.nbytes}
        node = _filled(driver.CUDA_MEMSET_NODE_PARAMS(), **fields, height=1)
        return self._add(driver.cuGraphAddMemsetNode, after, node, self._context)

    def add_host_signal(self, after: Sequence[Node]) -> Node:
        function = ctypes.cast(self._libc.sem_post, ctypes.c_void_p).value
        node = _filled(driver.CUDA_HOST_NODE_PARAMS(), fn=function, userData=ctypes.addressof(self._semaphore))
        return self._add(driver.cuGraphAddHostNode, after, node)

    @property
    def signals(self) -> int:
        """How often the host function has run."""
        count = ctypes.c_int()
        self._libc.sem_getvalue(self._semaphore, ctypes.byref(count))
        return count.value

    def launch(self) -> None:
        if self._executable is None:
            (self._executable,) = call(driver.cuGraphInstantiate, self._graph, 0)
            weakref.finalize(self, driver.cuGraphExecDestroy, self._executable).atexit = False
        self.launches += 1
        call(driver.cuGraphLaunch, self._executable, 0)
