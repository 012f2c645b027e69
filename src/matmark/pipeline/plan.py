"""Turns settings into tasks, and finds the devices or sites on which some are still to be measured."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pydantic import Field

from matmark.cluster.allocation import Allocation, allocations_for
from matmark.cluster.site import Site, sites_of
from matmark.devices import discovery
from matmark.devices.info import DeviceInfo
from matmark.errors import SettingsError
from matmark.jobs.ledger import Ledger
from matmark.jobs.order import Order, Task
from matmark.measure import readiness
from matmark.pipeline import environment
from matmark.plugin.declared import PluginKernel
from matmark.plugin.listing import list_kernels
from matmark.records.case import Frozen
from matmark.records.store import Store
from matmark.settings import Settings, forms
from matmark.sparse.inputs import MatrixInput
from matmark.sparse.locating import Locator
from matmark.suites.catalog import KERNELS, SUITES, wanted_kernels
from matmark.suites.request import Request
from matmark.suites.xgemm import tunable_kernels
from matmark.tuning.subject import TUNING

_AUTO_TUNE_SECONDS = 15
_NOTHING_TO_MEASURE = "nothing to measure: `suites`, `kernels`, `precisions` and `modes` have no case in common here"


class PlannedSite(Frozen):
    site: Site
    environment: str


class Plan(Frozen):
    """What is asked for, and the jobs that it takes."""

    run: str
    orders: list[Order] = []
    pending: list[Order] = []
    site_tasks: list[Task] = []
    sites: list[PlannedSite] = []
    allocations: list[Allocation] = []
    notes: list[str] = []
    started: datetime = Field(default_factory=lambda: datetime.now(UTC))


@dataclass(frozen=True)
class Circumstances:
    """How Snakemake was called."""

    bases: Sequence[Path]  # where relative paths start
    forced: Collection[str] = ()  # suites to measure again
    use_conda: bool = False


def locate_matrices(settings: Settings, bases: Sequence[Path]) -> list[MatrixInput]:
    """Downloads those that are named and not yet there."""
    return Locator(bases, settings.cache / "suitesparse", settings.mirrors).resolve(settings.matrices)


def _plugin_kernels(settings: Settings, bases: Sequence[Path]) -> list[PluginKernel]:
    plugins = list_kernels(settings.plugins, bases, KERNELS, settings.hang_seconds)
    try:
        forms.require_kernels(settings.kernels, [*KERNELS, *(each.name for each in plugins)])
    except SettingsError as error:
        raise SettingsError(f"kernels: {error}") from None
    return plugins


def _idle_plugins(settings: Settings, tasks: list[Task]) -> list[str]:
    """A note for each kernel that `suites` leaves out: the suite of a GEMM is easily mistaken."""
    plugins = tasks[0].request.plugins
    return [
        f"{each.name} did not run: it needs the suite {each.suite}."
        for each in plugins
        if each.suite not in settings.suites
    ]


def request_for(settings: Settings, bases: Sequence[Path]) -> Request:
    matrices = locate_matrices(settings, bases) if "spmv" in settings.suites else []
    found = {"matrices": matrices, "plugins": _plugin_kernels(settings, bases)}
    return Request.model_validate(settings.model_dump(include=set(Request.model_fields)) | found)


def tasks_of(settings: Settings, circumstances: Circumstances) -> Iterator[Task]:
    request = request_for(settings, circumstances.bases)
    is_auto = settings.tune_seconds is None
    seconds = _AUTO_TUNE_SECONDS if is_auto else settings.tune_seconds
    common = {"run": settings.run, "budget": settings.budget, "tune_seconds": seconds, "trusts_shipped": is_auto}
    for suite in settings.suites:
        tunes = suite == "xgemm" and seconds and tunable_kernels(request)
        jobs = SUITES[suite].jobs(request) if wanted_kernels(suite, request) else {}
        for name, job in jobs.items():
            for stage in (TUNING, suite) if tunes else (suite,):
                own = {"suite": stage, "name": name, "request": job, "forced": stage in circumstances.forced}
                yield Task.model_validate(common | own)


def within(tasks: list[Task], fingerprint: str) -> list[Task]:
    return [task.model_copy(update={"environment": fingerprint}) for task in tasks]


def _orders_on(device: DeviceInfo, tasks: list[Task], ledger: Ledger, use_conda: bool) -> list[Order]:
    if use_conda:
        fingerprint = environment.fingerprint(use_conda, device.has("cuda"), device.stacks["cuda"].driver)
        return [task.on(device) for task in within(tasks, fingerprint)]
    orders = [task.on(device) for task in tasks]
    backends = {case.backend for order in orders for group in ledger.pending(order) for case in group.cases}
    ready = readiness.checked(device, backends)
    return [task.on(ready) for task in tasks]


def _plan_here(settings: Settings, tasks: list[Task], ledger: Ledger, use_conda: bool) -> Plan:
    machine = discovery.discover()
    devices = discovery.select(machine, settings.device)
    if settings.backend == "cuda" and not any(device.has("cuda") for device in devices):
        raise SettingsError(f"backend: {devices[0].card.model} has no usable CUDA; use 'auto' or 'opencl'")
    by_device = [_orders_on(device, tasks, ledger, use_conda) for device in devices]
    orders = [order for own in by_device for order in own]
    if not any(ledger.groups(order) for order in orders):
        raise SettingsError(_NOTHING_TO_MEASURE)
    fell_back = len(machine.devices) == 1 and "cpu" not in settings.device
    notes = machine.notes + _idle_plugins(settings, tasks) + ["No GPU was found, so device 0 is the CPU."] * fell_back
    notes += dict.fromkeys(
        own[0].device.stacks["opencl"].problem for own in by_device if not own[0].device.has("opencl")
    )
    return Plan(
        run=settings.run, orders=orders, pending=[order for own in by_device for order in ledger.due(own)], notes=notes
    )


def _due_at(site: Site, tasks: list[Task], ledger: Ledger, results: Path) -> list[Task]:
    devices = site.known_devices(results)
    if len(devices) < site.cards:
        return tasks
    by_device = ([task.on(device, site.label_for(device)) for task in tasks] for device in devices)
    due = {(order.suite, order.name) for orders in by_device for order in ledger.due(orders)}
    return [task for task in tasks if (task.suite, task.name) in due]


def make_plan(settings: Settings, circumstances: Circumstances, store: Store) -> Plan:
    tasks, ledger = list(tasks_of(settings, circumstances)), Ledger(store)
    if not tasks:
        raise SettingsError(_NOTHING_TO_MEASURE)
    if not settings.targets:
        return _plan_here(settings, tasks, ledger, circumstances.use_conda)
    sites = [
        PlannedSite(
            site=site, environment=environment.fingerprint(circumstances.use_conda, not site.on_cpu, site.placement)
        )
        for site in sites_of(settings)
    ]
    allocations = []
    for each in sites:
        due = _due_at(each.site, within(tasks, each.environment), ledger, store.results)
        allocations += allocations_for(each.site, due, settings.queue_minutes)
    return Plan(
        run=settings.run, site_tasks=tasks, sites=sites, allocations=allocations, notes=_idle_plugins(settings, tasks)
    )
