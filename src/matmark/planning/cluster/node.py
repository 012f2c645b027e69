"""What an allocation does on its node: finds the cards that Slurm gave it, and carries out the jobs on each."""

import os
import platform
from pathlib import Path

from matmark.devices.info import DeviceInfo
from matmark.errors import DeviceError
from matmark.measure.progress import Progress
from matmark.planning import stored_cards
from matmark.planning.cluster.allocation import Allocation
from matmark.planning.cluster.target import ClusterTarget
from matmark.planning.held_device import HeldDevice
from matmark.records.store import Store


def _given_devices(target: ClusterTarget, results: Path) -> list[DeviceInfo]:
    """Slurm hides the other cards through CUDA_VISIBLE_DEVICES, to which nothing is ever added."""
    host = os.environ.get("SLURMD_NODENAME") or platform.node()
    machine = stored_cards.discover(results, host)
    if target.on_cpu:
        devices = machine.devices[-1:]
    elif machine.nvidia_problem or not (devices := machine.devices[:-1][: target.cards]):
        causes = " ".join([machine.nvidia_problem, *machine.notes]).strip()
        raise DeviceError(f"{host} shows no GPU, and a target never falls back to the CPU. {causes}".strip())
    located = []
    for device in devices:
        card = device.card.model_copy(update={"host": host, "pci": device.pci or None})
        beside = card if device.kind == "cpu" else device.host.model_copy(update={"host": host})
        place = {"card": card, "host": beside}
        alternatives = [each.model_copy(update=place) for each in device.alternatives]
        located.append(device.model_copy(update={**place, "alternatives": alternatives}))
    return located


def _stored_models(target: ClusterTarget, results: Path) -> set[str]:
    records = [] if target.host else Store(results).read_suite(target.run, target.label, "").records
    # Beside a GPU, NumPy's and SciPy's records name the host's CPU.
    return {record.card.model for record in records if record.case.backend != "host" or target.on_cpu}


def work_through(allocation: Allocation, results: Path, log: Path | None = None) -> list[str]:
    """Returns what kept cards from being measured. A bad card does not hold back the others."""
    target, problems = allocation.target, []
    try:
        devices = _given_devices(target, results)
        target.report_devices(results, devices, _stored_models(target, results))
    except DeviceError as error:
        return [str(error)]
    if len(devices) < target.cards:
        problems.append(f"only {len(devices)} of its {target.cards} GPUs answer; check `nvidia-smi` there")
    for number, device in enumerate(devices):
        with HeldDevice(device, Progress("self_test", log).say) as held:
            try:
                ready = held.tested(("cuda", "opencl"), target.placed(allocation.jobs, [device]), results)
                if ready.kind == "gpu" and device.has("opencl") and not (ready.has("opencl") or ready.has("cuda")):
                    raise DeviceError(ready.stacks["opencl"].problem)
                devices[number] = ready
                target.report_devices(results, devices, set())  # so that the summary knows of a lost back end
            except DeviceError as error:
                problems.append(f"{device.pci}: {error}".removeprefix(": "))
                continue
            for job in target.placed(allocation.jobs, [ready]):
                held.carry_out(job, results, log)
    return problems
