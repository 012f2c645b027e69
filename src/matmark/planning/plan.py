"""Turns settings into jobs, and finds those that have something to measure, here or on a cluster."""

import sys
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

from pydantic import BaseModel, Field

from matmark.devices import discovery
from matmark.devices.info import DeviceInfo
from matmark.errors import SettingsError
from matmark.planning import environment, stored_cards
from matmark.planning.cluster.allocation import Allocation, allocations_for
from matmark.planning.cluster.target import ClusterTarget, targets_of, with_known_devices
from matmark.planning.job import Job, PlacedJob
from matmark.planning.pending_cases import PendingCases
from matmark.planning.snakemake_call import Call
from matmark.planning.tested_device import on_working_platform
from matmark.plugin.listing import list_kernels
from matmark.records.absence import read_absences
from matmark.records.store import Store
from matmark.report.words import listed, one_line
from matmark.settings import Settings, forms
from matmark.sparse.locating import Locator
from matmark.suites.catalog import KERNELS, SUITES, is_peer
from matmark.suites.request import Request

_MOST_NAMED = 20


class Plan(BaseModel):
    """What is asked for, and the jobs that it takes."""

    run: str
    suites: list[str] = []
    jobs: list[PlacedJob] = []  # on this machine
    pending: list[PlacedJob] = []
    cluster_jobs: list[Job] = []  # on each target
    targets: list[ClusterTarget] = []
    allocations: list[Allocation] = []
    lost: dict[str, str] = {}  # what became of each allocation that did not finish, by its receipt
    notes: list[str] = []
    started: datetime = Field(default_factory=lambda: datetime.now(UTC))

    def as_far_as(self, receipts: Collection[str]) -> "Plan":
        """Without the suites that a later target added, whose jobs are not among those waited for."""
        late = {job.suite for job in self.pending if str(job.receipt) not in receipts}
        late |= {job.suite for each in self.allocations if str(each.receipt) not in receipts for job in each.jobs}
        lists = {name: getattr(self, name) for name in ("jobs", "pending", "cluster_jobs")}
        kept = {name: [job for job in jobs if job.suite not in late] for name, jobs in lists.items()}
        allocations = [each for each in self.allocations if str(each.receipt) in receipts]
        return self.model_copy(update={**kept, "allocations": allocations})


class Planner:
    """Plans suite by suite, as Snakemake's targets ask for them. Relative paths start from each of `bases` in turn."""

    def __init__(self, settings: Settings, bases: Sequence[Path], store: Store, call: Call) -> None:
        self.plan = Plan(run=settings.run)
        self._settings, self._bases, self._store, self._call = settings, bases, store, call
        self._pending = PendingCases(store)

    @cached_property
    def _request(self) -> Request:
        settings = self._settings
        plugins = list_kernels(settings.plugins, self._bases, KERNELS, settings.hang_seconds)
        try:
            forms.require_kernels(settings.kernels, [*KERNELS, *(each.name for each in plugins)])
        except SettingsError as error:
            raise SettingsError(f"kernels: {error}") from None
        idle = (each for each in plugins if each.suite not in settings.suites)  # a GEMM's is easily mistaken
        self.plan.notes += [f"{each.name} did not run: it needs the suite {each.suite}." for each in idle]
        found = {"matrices": [], "plugins": plugins, "budget": settings.budget}
        return Request.model_validate(settings.model_dump(include=set(Request.model_fields)) | found)

    def request_for(self, suite: str) -> Request:
        """Downloads the matrices that are named and not yet there, unless no job will run."""
        settings, request = self._settings, self._request.narrowed(forced=self._call.forces(suite))
        if "matrix" not in SUITES[suite].columns:
            return request
        locator = Locator(self._bases, settings.cache / "suitesparse", settings.mirrors, bool(self._call.executor))
        matrices = locator.resolve(settings.matrices)
        for entry, names in locator.skipped.items():
            skipped = listed(names, _MOST_NAMED)
            self.plan.notes.append(one_line(f"In '{entry}', these were skipped as no matrices: {skipped}."))
        return request.narrowed(matrices=matrices)

    @cached_property
    def _devices(self) -> list[DeviceInfo]:
        machine = stored_cards.discover(self._store.results)
        devices = discovery.select(machine, self._settings.device)
        if self._settings.backend == "cuda" and not any(device.has("cuda") for device in devices):
            raise SettingsError(f"backend: {devices[0].card.model} has no usable CUDA; use 'auto' or 'opencl'")
        self.plan.notes += machine.notes
        if len(machine.devices) == 1 and "cpu" not in self._settings.device:
            self.plan.notes.append("No GPU was found, so device 0 is the CPU.")
        return list(map(on_working_platform, devices))

    def _in_order(self, jobs: list[Job], placed: Iterable[PlacedJob]) -> list[Job]:
        """Their records must rank after the stored ones, and answer earlier runs' lists, whatever the clocks say."""
        noted = (each.date for each in read_absences(self._store.results / "runs" / self.plan.run, []))
        stored = (self._pending.stored(job).next_moment for job in {(j.label, j.suite): j for j in placed}.values())
        not_before = max([self.plan.started, *noted, *stored])
        return [job.model_copy(update={"not_before": not_before}) for job in jobs]

    def _add_here(self, jobs: list[Job]) -> None:
        jobs = self._in_order(jobs, (job.on(device) for device in self._devices for job in jobs))
        for device in self._devices:
            software = environment.fingerprint(True, device.has("cuda"), device.stacks["cuda"].driver)
            placed = [job.on(device, environment=software if self._call.use_conda else None) for job in jobs]
            self.plan.jobs += placed
            self.plan.pending += self._pending.due(placed)

    def _add_on_cluster(self, jobs: list[Job]) -> None:
        self.plan.targets = self.plan.targets or targets_of(self._settings, self._call.use_conda)
        known = with_known_devices(self.plan.targets, self._store.results)
        jobs = self._in_order(jobs, (job for target, devices in known for job in target.placed(jobs, devices)))
        self.plan.cluster_jobs += jobs
        for target, devices in known:
            due = {(job.suite, job.wildcards) for job in self._pending.due(target.placed(jobs, devices))}
            own = [job for job in jobs if len(devices) < target.cards or (job.suite, job.wildcards) in due]
            self.plan.allocations += allocations_for(target, own, self._settings.queue_minutes)

    def add(self, suites: Iterable[str]) -> Plan:
        suites = set(suites) & (SUITES.keys() & self._call.until or SUITES.keys()) - set(self._call.omitted)
        needed = {name for suite in suites for name in SUITES[suite].also_needs(self._request)}
        suites |= needed - set(self._call.omitted)
        wanted = {name for suite in suites for name in (suite, SUITES[suite].after)} - set(self.plan.suites)
        jobs, known_notes = [], len(self.plan.notes)
        for suite in (suite for name, suite in SUITES.items() if name in wanted):
            self.plan.suites.append(suite.name)
            request = self.request_for(suite.name)
            if suite.name in needed and not suite.wanted_kernels(request):  # `kernels` was meant for another suite
                request = request.narrowed(kernels=["*"])
            kernels = suite.wanted_kernels(request)
            if any(kernel in request.plugins for kernel in kernels) and not any(is_peer(each.name) for each in kernels):
                self.plan.notes.append(f"For speed-ups in {suite.name}, add a library to `kernels`.")
            if kernels:
                parts = suite.jobs(request).items()
                jobs += [Job(run=self.plan.run, suite=suite.name, wildcards=key, request=part) for key, part in parts]
        if jobs:
            (self._add_on_cluster if self._settings.targets else self._add_here)(jobs)
        if self.plan.pending:  # such as that there is no GPU, which must not wait for the summary
            sys.stderr.writelines(f"matmark: {note}\n" for note in self.plan.notes[known_notes:])
        return self.plan
