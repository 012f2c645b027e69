"""Turns settings into orders, and finds those with something left to measure."""

from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

from matmark.devices import discovery
from matmark.devices.info import DeviceInfo
from matmark.errors import SettingsError
from matmark.measure import readiness
from matmark.measure.group import Budget
from matmark.pipeline.order import Ledger, Order
from matmark.records.case import Frozen
from matmark.settings import Settings
from matmark.sparse import inputs
from matmark.suites.catalog import SUITES
from matmark.suites.request import Request
from matmark.tuning import winner


class Plan(Frozen):
    orders: list[Order]
    pending: list[Order]
    notes: list[str]
    started: datetime


def request_for(settings: Settings, bases: Sequence[Path]) -> Request:
    matrices = inputs.resolve(settings.matrices, bases) if "spmv" in settings.suites else []
    return Request(matrices=matrices, **settings.model_dump(include=set(Request.model_fields) - {"matrices"}))


def _orders(settings: Settings, request: Request, device: DeviceInfo, forced: Collection[str]) -> Iterator[Order]:
    for suite in settings.suites:
        for name, job in SUITES[suite].jobs(request).items():
            tunes = suite == "xgemm" and settings.tune_seconds > 0 and request.wants("xgemm") and device.has("opencl")
            for stage in (winner.SUITE, suite) if tunes else (suite,):
                yield Order(
                    run=settings.run,
                    label=device.card.id,
                    device=device,
                    suite=stage,
                    name=name,
                    request=job,
                    budget=Budget(case_seconds=settings.case_seconds, hang_seconds=settings.hang_seconds),
                    tune_seconds=settings.tune_seconds,
                    forced=stage in forced,
                )


def _pending(orders: list[Order], ledger: Ledger) -> list[Order]:
    searches = {order.name for order in orders if order.suite == winner.SUITE and ledger.pending(order)}
    # A search may change the parameters, so its benchmark must look again afterwards.
    return [order for order in orders if ledger.pending(order) or (order.suite == "xgemm" and order.name in searches)]


def make_plan(settings: Settings, bases: Sequence[Path], ledger: Ledger, forced: Collection[str]) -> Plan:
    """`bases` are where relative paths start; `forced` names the suites to measure again."""
    request, machine = request_for(settings, bases), discovery.discover()
    orders, pending, notes = [], [], list(machine.notes)
    for device in discovery.select(machine, settings.device):
        if (
            settings.backend == "cuda"
            and not device.has("cuda")
            and len(settings.device) == 1
            and settings.device != ["all"]
        ):
            raise SettingsError(f"backend: {device.card.model} has no usable CUDA; use 'auto' or 'opencl'")
        own = list(_orders(settings, request, device, forced))
        if due := _pending(own, ledger):
            backends = {case.backend for order in due for group in ledger.pending(order) for case in group.cases}
            own = list(_orders(settings, request, readiness.checked(device, backends), forced))
            due = _pending(own, ledger)
        orders += own
        pending += due
    if not any(ledger.groups(order) for order in orders):
        raise SettingsError(
            "these settings leave nothing to measure: `suites`, `kernels`, `precisions` and `modes` have no case in "
            "common on this device"
        )
    if len(machine.devices) == 1 and "cpu" not in settings.device:
        notes.append("No GPU was found, so device 0 is the CPU.")
    return Plan(orders=orders, pending=pending, notes=notes, started=datetime.now(UTC))
