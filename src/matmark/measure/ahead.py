"""Worker tasks that do, on all cores and before anything is timed, what later jobs would do one step at a time.

Whatever goes wrong here shows when its case is measured.
"""

import contextlib
import pkgutil
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor

from matmark.devices.device import Device
from matmark.host_limits import usable_cores
from matmark.measure.contents import on_device
from matmark.measure.group import Group
from matmark.records.case import BackendName

Steps = dict[Hashable, Callable[[], object]]  # each fills a cache; those with the same key fill the same
MOST_OPERANDS = 96  # that a cache keeps


def _own_steps(device: Device, groups: list[Group], method: str) -> Steps:
    """A bench may give them, through that class method."""
    steps = Steps()
    for group in groups:
        with contextlib.suppress(Exception):
            steps |= getattr(pkgutil.resolve_name(group.bench), method)(device, group)
    return steps


def _compilations(device: Device, groups: list[Group], name: BackendName) -> list[Callable[[], object]]:
    own = [group.only([case for case in group.cases if case.backend == name]) for group in groups]
    steps = _own_steps(device, own, "compilations")
    for precision in dict.fromkeys(case.precision for group in own for case in group.cases):
        steps |= on_device(device.kernel_backend(name)).compilations(precision)
    return list(steps.values())


def work_ahead(device: Device, groups: list[Group]) -> Iterator[None]:
    """Opens the back ends, makes operands and compiles for CUDA."""
    with ThreadPoolExecutor(usable_cores()) as pool, contextlib.suppress(Exception):
        for name in {case.backend for group in groups for case in group.cases}:
            pool.submit(device.backend, name)
        for step in list(_own_steps(device, groups, "operands_ahead").values())[:MOST_OPERANDS]:
            pool.submit(step)
        for step in _compilations(device, groups, "cuda"):
            pool.submit(step)
    yield from ()


def compile_for_opencl(device: Device, groups: list[Group], first: int, stride: int) -> Iterator[None]:
    """A share of the kernels, into the driver's cache. In one process NVIDIA's driver compiles one at a time."""
    with contextlib.suppress(Exception):
        for step in _compilations(device, groups, "opencl")[first::stride]:
            with contextlib.suppress(Exception):
                step()
    yield from ()
