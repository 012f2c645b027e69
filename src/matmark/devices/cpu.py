"""The host's processor: its name, and how much of it this process may use."""

import contextlib
import math
import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil

from matmark.devices.info import card_id
from matmark.records.record import Card

_CGROUPS = Path("/sys/fs/cgroup")
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "GOTO_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "POCL_MAX_PTHREAD_COUNT",
    "POCL_CPU_MAX_CU_COUNT",
)


def _text(path: Path) -> str:
    with contextlib.suppress(OSError):
        return path.read_text()
    return ""


def _cgroup_values(name: str) -> Iterator[list[str]]:
    """A limit of this process's control group and of each one above it."""
    own = re.search(r"^0::/(.*)$", _text(Path("/proc/self/cgroup")), re.MULTILINE)
    group = Path(own[1] if own else "")
    for folder in (group, *group.parents):
        words = _text(_CGROUPS / folder / name).split()
        if words and words[0] != "max":
            yield words


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([cores, *(math.ceil(int(quota) / int(period)) for quota, period in _cgroup_values("cpu.max"))])


def usable_memory_bytes() -> int:
    return min([psutil.virtual_memory().total, *(int(words[0]) for words in _cgroup_values("memory.max"))])


def largest_cache_bytes() -> int:
    sizes = [_text(path).strip() for path in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")]
    return max((int(size[:-1]) << 10 for size in sizes if size.endswith("K")), default=32 << 20)


def thread_environment() -> dict[str, str]:
    """Gives BLAS and PoCL the same cores. Snakemake would hold BLAS to `--cores`, and so weaken the peer."""
    return dict.fromkeys(_THREAD_VARIABLES, str(usable_cores()))


def cpu_card() -> Card:
    if sys.platform == "darwin":
        command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
        name = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    else:
        found = re.search(r"^model name\s*:(.*)$", _text(Path("/proc/cpuinfo")), re.MULTILINE)
        name = found[1] if found else ""
    name = " ".join(name.split()) or f"{platform.machine()} CPU"
    cores = usable_cores()
    model = f"{name}, {cores} thread{'s' * (cores > 1)}"
    return Card(id=card_id(name, f"{platform.node()} {model}"), model=model, memory_bytes=usable_memory_bytes())
