"""What an allocation does on its node: finds the cards that Slurm gave it, and carries out the tasks on each."""

import os
import platform
from pathlib import Path

from matmark.cluster.allocation import Allocation
from matmark.cluster.site import Site
from matmark.devices import discovery
from matmark.devices.info import DeviceInfo, Machine
from matmark.errors import DeviceError
from matmark.jobs.job import carry_out
from matmark.jobs.progress import Progress
from matmark.jobs.stopping import stopping_on_error
from matmark.locations import RESULTS
from matmark.measure import readiness
from matmark.records.store import Store


def _given_devices(site: Site, machine: Machine) -> list[DeviceInfo]:
    """Slurm hides the other cards through CUDA_VISIBLE_DEVICES, which is never touched."""
    host = os.environ.get("SLURMD_NODENAME") or platform.node()
    if site.on_cpu:
        devices = machine.devices[-1:]
    elif machine.nvidia_problem or not (devices := machine.devices[:-1][: site.cards]):
        causes = " ".join([machine.nvidia_problem, *machine.notes]).strip()
        raise DeviceError(f"{host} shows no GPU, and a target never falls back to the CPU. {causes}".strip())
    located = []
    for device in devices:
        card = device.card.model_copy(update={"host": host, "pci": device.pci or None})
        beside = card if device.kind == "cpu" else device.host.model_copy(update={"host": host})
        located.append(device.model_copy(update={"card": card, "host": beside}))
    return located


def _stored_models(site: Site, results: Path) -> set[str]:
    records = [] if site.host else Store(results).read_suite(site.run, site.label, "").records
    # Beside a GPU, NumPy's and SciPy's records name the host's CPU.
    return {record.card.model for record in records if record.case.backend != "host" or site.on_cpu}


def work_through(allocation: Allocation, results: Path, log: Path | None = None) -> list[str]:
    """Returns what kept cards from being measured. A bad card does not hold back the others."""
    site, problems = allocation.site, []
    try:
        devices = _given_devices(site, discovery.discover())
        site.report_devices(results, devices, _stored_models(site, results))
    except DeviceError as error:
        return [str(error)]
    if len(devices) < site.cards:
        problems.append(f"only {len(devices)} of its {site.cards} GPUs answer; check `nvidia-smi` there")
    for device in devices:
        try:
            ready = readiness.checked(device, ("cuda", "opencl"))
        except DeviceError as error:
            problems.append(f"{device.pci}: {error}")
            continue
        for task in allocation.tasks:
            order = task.on(ready, site.label_for(device))
            carry_out(order, results, Progress(f"{order.label} {order.suite}", log))
    return problems


def run_allocation(allocation_file: str, receipt: str, log: str) -> None:
    """The receipt carries the problems back to the summary."""
    with stopping_on_error():
        allocation = Allocation.model_validate_json(Path(allocation_file).read_bytes())
        problems = work_through(allocation, RESULTS, Path(log))
        Path(receipt).write_text("\n".join(problems), encoding="utf-8")
