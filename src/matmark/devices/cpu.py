"""The host's processor: its name, its cache and its threads."""

import platform
import re
import subprocess
import sys
from pathlib import Path

from matmark.devices.info import card_id
from matmark.host_limits import text_or_nothing, usable_cores, usable_memory_bytes
from matmark.records.record import Card

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "GOTO_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "POCL_MAX_PTHREAD_COUNT",
    "POCL_CPU_MAX_CU_COUNT",
)


def largest_cache_bytes() -> int:
    sizes = [text_or_nothing(path).strip() for path in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")]
    return max((int(size[:-1]) << 10 for size in sizes if size.endswith("K")), default=32 << 20)


def thread_environment() -> dict[str, str]:
    """Gives BLAS and PoCL the same cores. Snakemake would hold BLAS to `--cores`, and so weaken the peer."""
    return dict.fromkeys(_THREAD_VARIABLES, str(usable_cores()))


def cpu_card() -> Card:
    if sys.platform == "darwin":
        command = ["/usr/sbin/sysctl", "-n", "machdep.cpu.brand_string"]
        name = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    else:
        found = re.search(r"^model name\s*:(.*)$", text_or_nothing(Path("/proc/cpuinfo")), re.MULTILINE)
        name = found[1] if found else ""
    name = " ".join(name.split()) or f"{platform.machine()} CPU"
    cores = usable_cores()
    model = f"{name}, {cores} thread{'s' * (cores > 1)}"
    return Card(id=card_id(name, f"{platform.node()} {model}"), model=model, memory_bytes=usable_memory_bytes())
