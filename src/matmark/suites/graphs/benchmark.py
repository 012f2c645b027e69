"""Prepares a chain of small products in three ways: launched one by one, captured as a CUDA graph, and built as one.

The cost of launching is the subject, so all are timed on the host's clock.
"""

import json
from dataclasses import dataclass, replace

import numpy as np

from matmark.devices.backend import Array, Backend, Buffer, Launch
from matmark.devices.device import Device
from matmark.errors import Wrong
from matmark.measure import verify
from matmark.measure.contents import Answer
from matmark.measure.trial import SEED, SIGNS, TIMED, Facts, Operand, Product, Trial
from matmark.measure.values import Values
from matmark.records.case import Case
from matmark.records.precision import PRECISIONS
from matmark.suites.graphs.chain import SIDE, Chain
from matmark.suites.graphs.declaration import SUITE

_CYCLE_LENGTHS = (3, 4, 5, 7, 13)  # a permutation with these comes round after 5,460 steps, so a lost link shows


@dataclass(frozen=True)
class _Ends:
    """Where a launch finds X and leaves its result: on the device, or for the built graph on the host."""

    backend: Backend
    x: Buffer
    result: Buffer


def _signed_permutation(random: np.random.Generator) -> Array:
    """A W whose powers are exact."""
    cycles = np.split(np.arange(SIDE), np.cumsum(_CYCLE_LENGTHS)[:-1])
    order = np.concatenate([np.roll(cycle, 1) for cycle in cycles])
    permutation: Array = np.eye(SIDE)[order] * verify.random_signs(random, SIDE)
    return permutation


def _rotation(random: np.random.Generator) -> Array:
    """A W that keeps the size of X, however long the chain."""
    return np.linalg.qr(random.normal(size=(SIDE, SIDE))).Q


def _facts_of_graph(handle: int) -> Facts:
    """Its nodes and edges as CUDA holds them, from which the report draws it."""
    from matmark.devices import cuda_graph

    nodes, edges = cuda_graph.structure_of(handle)
    structure = json.dumps({"nodes": nodes, "edges": edges}, separators=(",", ":"))
    return {"nodes": len(nodes), "graph": structure}


class GraphsBenchmark:
    """Prepares the graphs suite's cases for a chain of `chain` products."""

    def __init__(self, device: Device, chain: int) -> None:
        self.facts: Facts = {}
        self._device = device
        self._length = chain

    def prepare(self, case: Case) -> Trial:
        """Returns the case's checks and timed product."""
        backend = self._device.kernel_backend(case.backend)
        make_chain = SUITE.kernel(case.kernel).bind(backend)
        chain = make_chain(self._length)
        if case.kernel == "built":
            return self._built(backend, chain)
        if case.kernel == "captured":
            return self._captured(backend, chain)
        return self._trial(backend, chain.bind_launches(), chain, _Ends(backend, chain.x, chain.result))

    def _captured(self, backend: Backend, chain: Chain) -> Trial:
        from matmark.devices.cuda_graph import CapturedGraph

        graph = CapturedGraph(chain.bind_launches())
        trial = self._trial(backend, graph.launch, chain, _Ends(backend, chain.x, chain.result))
        return replace(trial, describe=lambda: _facts_of_graph(graph.handle))

    def _built(self, backend: Backend, chain: Chain) -> Trial:
        from matmark.devices import cuda_graph

        graph = cuda_graph.BuiltGraph()
        host_x = cuda_graph.pinned(chain.x)
        host_result = cuda_graph.pinned(chain.result)
        chain.add_to(graph, host_x, host_result)
        ends = _Ends(
            self._device.backend("host"),
            x=Buffer(host_x, host_x.shape, host_x.dtype),
            result=Buffer(host_result, host_result.shape, host_result.dtype),
        )

        def check_signals(_keep_alive: object = chain) -> None:  # the graph holds only its buffers' addresses
            if graph.signals != graph.launches:
                raise Wrong(f"the graph's host function ran {graph.signals} times in {graph.launches} launches")

        trial = self._trial(backend, graph.launch, chain, ends)
        return replace(trial, describe=lambda: _facts_of_graph(graph.handle), also_check=check_signals)

    def _trial(self, backend: Backend, launch: Launch, chain: Chain, ends: _Ends) -> Trial:
        def product(name: str, x: Array, w: Array) -> Product:
            x = x.astype(np.float32)
            w = w.astype(np.float32)
            inputs = [
                Operand("X", ends.backend, ends.x, Values(x, "m.", power=1)),
                Operand("W", backend, chain.w, Values(w)),
            ]
            output = Operand("the result", ends.backend, ends.result, Values.constant(np.nan, np.float32))
            expected = Values(x @ np.linalg.matrix_power(w.astype(np.float64), self._length), "m.", power=1)
            if name == TIMED:
                answer = verify.dense(expected, verify.dense_limit(SIDE * self._length, PRECISIONS["single"].roundoff))
            else:
                answer = Answer(expected)
            return Product(name, launch, inputs, output, answer.whatever_the_launches)

        random = np.random.default_rng(SEED)
        permutation = _signed_permutation(random)
        exact = product(SIGNS, verify.random_signs(random, (SIDE, SIDE)), permutation)
        rotation = _rotation(random)
        timed = product(TIMED, random.uniform(-1, 1, (SIDE, SIDE)), rotation)
        facts: Facts = {"flops": 2 * SIDE**3 * self._length, "placements": chain.memory.placements}
        return Trial(backend, lambda: [exact], timed, facts, is_timed_on_host=True, move_inputs=chain.memory.move)
