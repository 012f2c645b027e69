"""CUDA graphs, captured or built node by node. CuPy has only capture, so the rest goes to the driver (cuda.h)."""

import ctypes
import functools
import weakref
from collections.abc import Sequence
from ctypes import POINTER, Structure, byref, c_int, c_size_t, c_uint, c_ulonglong, c_void_p
from typing import Any

import cupy
import cupyx

from matmark.devices.backend import Array, Buffer, Launch
from matmark.errors import MatmarkError

Node = int
Pinned = Array
_NODE_KINDS = ("kernel", "copy", "memset", "host function")  # CUgraphNodeType
_ON_HOST, _ON_DEVICE = 1, 2  # CUmemorytype


class _KernelNode(Structure):
    _fields_ = [
        ("function", c_void_p),
        ("grid", c_uint * 3),
        ("block", c_uint * 3),
        ("shared_bytes", c_uint),
        ("arguments", POINTER(c_void_p)),
        ("extra", c_void_p),
    ]


class _CopyEnd(Structure):
    _fields_ = [
        ("corner", c_size_t * 4),
        ("memory_type", c_int),
        ("host", c_void_p),
        ("device", c_void_p),
        ("array", c_void_p * 2),
        ("pitch", c_size_t),
        ("height", c_size_t),
    ]


class _CopyNode(Structure):
    _fields_ = [("source", _CopyEnd), ("target", _CopyEnd), ("extent", c_size_t * 3)]


class _MemsetNode(Structure):
    _fields_ = [
        ("target", c_void_p),
        ("pitch", c_size_t),
        ("value", c_uint),
        ("element_bytes", c_uint),
        ("extent", c_size_t * 2),
    ]


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _call(name: str, *arguments: object) -> None:
    if status := getattr(_driver(), name)(*arguments):
        raise MatmarkError(f"{name} failed with CUDA's status {status}")


def pinned(like: Buffer) -> Pinned:
    array: Pinned = cupyx.empty_pinned(like.shape, like.dtype)
    return array


def structure_of(graph: int) -> tuple[list[str], list[tuple[int, int]]]:
    """Its nodes' kinds and its edges, as CUDA holds them."""
    count, kind = c_size_t(), c_int()
    _call("cuGraphGetNodes", c_void_p(graph), None, byref(count))
    _call("cuGraphGetNodes", c_void_p(graph), nodes := (c_void_p * count.value)(), byref(count))
    kinds = []
    for node in nodes:
        _call("cuGraphNodeGetType", c_void_p(node), byref(kind))
        kinds.append(_NODE_KINDS[kind.value] if kind.value < len(_NODE_KINDS) else f"type {kind.value}")
    _call("cuGraphGetEdges", c_void_p(graph), None, None, byref(count))
    tails, heads = (c_void_p * count.value)(), (c_void_p * count.value)()
    if count.value:
        _call("cuGraphGetEdges", c_void_p(graph), tails, heads, byref(count))
    numbers = {node: number for number, node in enumerate(nodes)}
    return kinds, sorted((numbers[tail], numbers[head]) for tail, head in zip(tails, heads, strict=True))


class CapturedGraph:
    def __init__(self, launches: Launch) -> None:
        with cupy.cuda.Stream(non_blocking=True) as stream:
            stream.begin_capture()
            launches()
            self._graph = stream.end_capture()
        self._launches, self.handle = launches, int(self._graph.graph)

    def launch(self) -> None:
        self._graph.launch()


class BuiltGraph:
    """Whatever its nodes point at must outlive it."""

    def __init__(self) -> None:
        graph, self._context, self._executable = c_void_p(), c_void_p(), c_void_p()
        _call("cuCtxGetCurrent", byref(self._context))
        _call("cuGraphCreate", byref(graph), 0)
        weakref.finalize(self, _driver().cuGraphDestroy, graph).atexit = False
        self.handle = graph.value or 0
        # The host function is the C library's sem_post, since one in Python would wait for the interpreter's lock.
        self._libc, self._semaphore = ctypes.CDLL(None), (c_ulonglong * 8)()
        self._libc.sem_init(self._semaphore, 0, 0)

    def _add(self, function: str, after: Sequence[Node], *arguments: object) -> Node:
        node, before = c_void_p(), (c_void_p * len(after))(*after) if after else None
        _call(function, byref(node), c_void_p(self.handle), before, c_size_t(len(after)), *arguments)
        return node.value or 0

    def add_kernel(
        self, after: Sequence[Node], kernel: Any, groups: tuple[int], group: tuple[int], *arguments: int | Buffer
    ) -> Node:
        values = [c_void_p(each.handle.data.ptr) if isinstance(each, Buffer) else c_int(each) for each in arguments]
        addresses = (c_void_p * len(values))(*map(ctypes.addressof, values))
        return self._add(
            "cuGraphAddKernelNode", after, byref(_KernelNode(kernel.ptr, (*groups, 1, 1), (*group, 1, 1), 0, addresses))
        )

    def add_copy(self, after: Sequence[Node], target: Buffer | Pinned, source: Buffer | Pinned) -> Node:
        size = source.handle.nbytes if isinstance(source, Buffer) else source.nbytes
        ends = [
            _CopyEnd(memory_type=_ON_DEVICE, device=end.handle.data.ptr, pitch=size, height=1)
            if isinstance(end, Buffer)
            else _CopyEnd(memory_type=_ON_HOST, host=end.ctypes.data, pitch=size, height=1)
            for end in (source, target)
        ]
        return self._add("cuGraphAddMemcpyNode", after, byref(_CopyNode(*ends, (size, 1, 1))), self._context)

    def add_clearing(self, after: Sequence[Node], target: Buffer) -> Node:
        node = _MemsetNode(target.handle.data.ptr, 0, 0, 1, (target.handle.nbytes, 1))
        return self._add("cuGraphAddMemsetNode", after, byref(node), self._context)

    def add_host_signal(self, after: Sequence[Node]) -> Node:
        node = (c_void_p * 2)(ctypes.cast(self._libc.sem_post, c_void_p), ctypes.addressof(self._semaphore))
        return self._add("cuGraphAddHostNode", after, node)

    @property
    def signals(self) -> int:
        """How often the host function has run."""
        count = c_int()
        self._libc.sem_getvalue(self._semaphore, byref(count))
        return count.value

    def launch(self) -> None:
        if not self._executable:
            _call("cuGraphInstantiateWithFlags", byref(self._executable), c_void_p(self.handle), c_ulonglong(0))
            weakref.finalize(self, _driver().cuGraphExecDestroy, self._executable).atexit = False
        _call("cuGraphLaunch", self._executable, None)
