"""A device that is held for a series of jobs: its lock, and a worker that keeps its contexts and compiled kernels."""

import contextlib
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from matmark.devices.info import DeviceInfo
from matmark.devices.lock import card_lock
from matmark.host_limits import usable_cores, usable_memory_bytes
from matmark.measure import readiness
from matmark.measure.group import Group
from matmark.measure.progress import Progress
from matmark.measure.runner import Runner
from matmark.measure.worker import Worker, WorkerLost
from matmark.planning.job import PlacedJob
from matmark.planning.measuring import measure_job
from matmark.planning.pending_cases import PendingCases
from matmark.records.case import BackendName
from matmark.records.store import Store

_AHEAD_TASK, _COMPILE_TASK = "matmark.measure.ahead:work_ahead", "matmark.measure.ahead:compile_for_opencl"
_AHEAD_SECONDS = 60
_MOST_COMPILERS, _BYTES_FOR_A_COMPILER = 8, 2 << 30


class HeldDevice:
    def __init__(self, device: DeviceInfo, say: Callable[[str], None]) -> None:
        """Waits until no other run holds the device."""
        self._device, self._held = device, contextlib.ExitStack()
        self._held.enter_context(card_lock(device, say))
        self._worker: Worker | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._held:
            self._end_worker()

    def _end_worker(self) -> None:
        if self._worker:
            self._worker.close()

    def _work_ahead(self, worker: Worker, groups: list[Group]) -> None:
        kernels = {
            (*case.key[2:4], *case.parameters.items())
            for each in groups
            for case in each.cases
            if case.backend == "opencl"
        }
        memory_bytes = min(usable_memory_bytes(), self._device.card.memory_bytes or 0)
        count = min(2 * len(kernels), _MOST_COMPILERS, usable_cores() // 2, memory_bytes // _BYTES_FOR_A_COMPILER)

        def compile_share(number: int) -> None:
            with contextlib.closing(Worker(self._device)) as helper, contextlib.suppress(WorkerLost):
                list(helper.stream(_COMPILE_TASK, groups, number, count, silence_seconds=_AHEAD_SECONDS))

        with ThreadPoolExecutor(_MOST_COMPILERS) as helpers:
            helpers.map(compile_share, range(count))
            list(worker.stream(_AHEAD_TASK, groups, silence_seconds=_AHEAD_SECONDS))

    def tested(self, backends: Collection[BackendName], jobs: list[PlacedJob], results: Path) -> DeviceInfo:
        """The device as its self-test finds it. A card's worker also prepares for the jobs, and stays for them."""
        self._end_worker()
        if self._device.kind == "gpu":
            self._worker, pending = Worker(self._device), PendingCases(Store(results))
            groups = [group for job in jobs for group in pending.of(job)]
            with contextlib.suppress(WorkerLost):
                self._work_ahead(self._worker, groups)
                if readiness.passes(self._worker, self._device, backends):
                    return self._device
            self._end_worker()
        return readiness.checked(self._device, backends)

    def carry_out(self, job: PlacedJob, results: Path, log: Path | None = None) -> None:
        progress = Progress(job.suite, log)
        runner = Runner(job.device, job.request.budget, progress.step, self._worker)
        try:
            measure_job(job, results, runner, progress)
        finally:
            self._worker = runner.worker
        # A plugin may leave anything behind, and CLBlast keeps the parameters that a search tried.
        if job.request.tune_clblast or any(case.plugin for group in job.groups() for case in group.cases):
            self._end_worker()


def carry_out(job: PlacedJob, results: Path, log: Path | None = None) -> None:
    """A job on its own."""
    with HeldDevice(job.device, Progress(job.suite, log).say) as held:
        held.carry_out(job, results, log)
