"""Operands and checks for the graphs suite."""

import json
from collections.abc import Callable

import numpy as np

from matmark.devices.backend import Array, Backend, Launch, fill_with_nan
from matmark.devices.device import Device
from matmark.errors import Wrong
from matmark.measure import verify
from matmark.measure.trial import SEED, Facts, Trial
from matmark.records.case import Case
from matmark.suites.graphs.chain import SIDE, Chain
from matmark.suites.graphs.declaration import SUITE

Run = Callable[[Array], Array]  # from X to the result
_CYCLES = (3, 4, 5, 7, 13)  # a permutation with these comes round after 5,460 steps, so a lost link shows


def _on_device(backend: Backend, chain: Chain, launch: Launch) -> Run:
    def run(x: Array) -> Array:
        backend.write(chain.x, x)
        launch()
        return backend.read(chain.result)

    return run


def _as_graph(backend: Backend, chain: Chain, kernel: str) -> tuple[Launch, Run, Facts]:
    from matmark.devices import cuda_graph

    def facts_of(graph: int) -> Facts:
        nodes, edges = cuda_graph.structure_of(graph)
        return {"nodes": len(nodes), "graph": json.dumps({"nodes": nodes, "edges": edges}, separators=(",", ":"))}

    if kernel == "captured":
        captured = cuda_graph.CapturedGraph(chain.bind_launches())
        return captured.launch, _on_device(backend, chain, captured.launch), facts_of(captured.handle)

    built, given, returned = cuda_graph.BuiltGraph(), cuda_graph.pinned(chain.x), cuda_graph.pinned(chain.result)
    chain.add_to(built, given, returned)

    def run(x: Array) -> Array:
        given[:], returned[:], signals = x, np.nan, built.signals
        built.launch()
        backend.synchronize()
        if built.signals != signals + 1:
            raise Wrong(f"the graph's host function ran {built.signals - signals} times in one launch")
        return returned.copy()

    return built.launch, run, facts_of(built.handle)


class GraphsBench:
    def __init__(self, device: Device, chain: int) -> None:
        self.facts: Facts = {}
        self._device, self._length = device, chain

    def prepare(self, case: Case) -> Trial:
        backend, length = self._device.kernel_backend(case.backend), self._length
        chain, random = SUITE.kernel(case.kernel).bind(backend)(length), np.random.default_rng(SEED)
        if case.kernel == "launches":
            launch = chain.bind_launches()
            run, facts = _on_device(backend, chain, launch), Facts()
        else:
            launch, run, facts = _as_graph(backend, chain, case.kernel)

        def result_and_reference(x: Array, w: Array) -> tuple[Array, Array]:
            x, w = x.astype(np.float32), w.astype(np.float32)
            backend.write(chain.w, w)
            for buffer in (chain.x, chain.result, *chain.scratch):
                fill_with_nan(backend, buffer)
            return run(x), x @ np.linalg.matrix_power(w.astype(np.float64), length)

        def check_exact() -> None:
            order = np.concatenate([np.roll(cycle, 1) for cycle in np.split(np.arange(SIDE), np.cumsum(_CYCLES)[:-1])])
            w = np.eye(SIDE)[order] * verify.random_signs(random, SIDE)
            verify.exact(*result_and_reference(verify.random_signs(random, (SIDE, SIDE)), w))

        def check_close() -> Facts:
            rotation = np.linalg.qr(random.normal(size=(SIDE, SIDE))).Q  # keeps the size of X, however long the chain
            pair = result_and_reference(random.uniform(-1, 1, (SIDE, SIDE)), rotation)
            return {"rel_error": verify.dense(*pair, verify.dense_limit(SIDE * length, 2**-24), 1)}

        facts = {**facts, "flops": 2 * SIDE**3 * length}
        return Trial(backend, launch, check_exact, check_close, facts, is_timed_on_host=True)
