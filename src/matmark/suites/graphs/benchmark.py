"""Operands and checks for the graphs suite."""

import json
from dataclasses import replace

import numpy as np

from matmark.devices.backend import Array, Backend, Buffer, Launch
from matmark.devices.device import Device
from matmark.errors import Wrong
from matmark.measure import verify
from matmark.measure.contents import Answer
from matmark.measure.trial import SEED, SIGNS, TIMED, Facts, Operand, Product, Trial
from matmark.measure.values import Values
from matmark.records.case import Case
from matmark.suites.graphs.chain import SIDE, Chain
from matmark.suites.graphs.declaration import SUITE

_CYCLES = (3, 4, 5, 7, 13)  # a permutation with these comes round after 5,460 steps, so a lost link shows


def _facts_of(graph: int) -> Facts:
    from matmark.devices import cuda_graph

    nodes, edges = cuda_graph.structure_of(graph)
    return {"nodes": len(nodes), "graph": json.dumps({"nodes": nodes, "edges": edges}, separators=(",", ":"))}


class GraphsBenchmark:
    def __init__(self, device: Device, chain: int) -> None:
        self.facts: Facts = {}
        self._device, self._length = device, chain

    def _trial(self, backend: Backend, launch: Launch, w: Buffer, ends: tuple[Backend, Buffer, Buffer]) -> Trial:
        """`ends` are where X and the result lie, and their buffers."""
        random, (place, x, result) = np.random.default_rng(SEED), ends

        def product(name: str, *pair: Array) -> Product:
            x_table, w_table = (each.astype(np.float32) for each in pair)
            inputs = Operand("X", place, x, Values(x_table, "m.", power=1)), Operand("W", backend, w, Values(w_table))
            reference = Values(x_table @ np.linalg.matrix_power(w_table.astype(np.float64), self._length), "m.", 1)
            limit = verify.dense_limit(SIDE * self._length, 2**-24)
            answer = verify.dense(reference, limit) if name == TIMED else Answer(reference)
            output = Operand("the result", place, result, Values.constant(np.nan, np.float32))
            return Product(name, launch, inputs, output, answer.whatever_the_launches)

        order = np.concatenate([np.roll(cycle, 1) for cycle in np.split(np.arange(SIDE), np.cumsum(_CYCLES)[:-1])])
        permutation = np.eye(SIDE)[order] * verify.random_signs(random, SIDE)
        exact = product(SIGNS, verify.random_signs(random, (SIDE, SIDE)), permutation)
        rotation = np.linalg.qr(random.normal(size=(SIDE, SIDE))).Q  # keeps the size of X, however long the chain
        timed = product(TIMED, random.uniform(-1, 1, (SIDE, SIDE)), rotation)
        return Trial(backend, lambda: [exact], timed, {"flops": 2 * SIDE**3 * self._length}, is_timed_on_host=True)

    def _built(self, backend: Backend, chain: Chain) -> Trial:
        from matmark.devices import cuda_graph

        built, pinned = cuda_graph.BuiltGraph(), [cuda_graph.pinned(each) for each in (chain.x, chain.result)]
        chain.add_to(built, *pinned)
        given, returned = (Buffer(each, each.shape, each.dtype) for each in pinned)

        def check_signals(_keep_alive: object = chain) -> None:
            if built.signals != built.launches:
                raise Wrong(f"the graph's host function ran {built.signals} times in {built.launches} launches")

        trial = self._trial(backend, built.launch, chain.w, (self._device.backend("host"), given, returned))
        return replace(trial, describe=lambda: _facts_of(built.handle), also_check=check_signals)

    def prepare(self, case: Case) -> Trial:
        backend = self._device.kernel_backend(case.backend)
        chain = SUITE.kernel(case.kernel).bind(backend)(self._length)
        if case.kernel == "built":
            return self._built(backend, chain)
        launches, ends = chain.bind_launches(), (backend, chain.x, chain.result)
        if case.kernel == "launches":
            return self._trial(backend, launches, chain.w, ends)
        from matmark.devices.cuda_graph import CapturedGraph

        captured = CapturedGraph(launches)
        return replace(
            self._trial(backend, captured.launch, chain.w, ends), describe=lambda: _facts_of(captured.handle)
        )
