"""Packs a site's tasks into few allocations, and words each as Snakemake's Slurm plugin wants it."""

import math
import shlex

from matmark.cluster.needs import seconds_and_bytes
from matmark.cluster.site import Site
from matmark.jobs.order import Task
from matmark.records.case import Frozen
from matmark.tuning.subject import TUNING

_LONGEST_MINUTES = 120
_START_MINUTES = 5


class Allocation(Frozen):
    site: Site
    number: int
    tasks: list[Task]
    resources: dict[str, int | str]


def _resources(site: Site, seconds: float, memory_bytes: int, queue_minutes: float) -> dict[str, int | str]:
    target = site.target
    runtime = target.runtime or _START_MINUTES + math.ceil(seconds / 60)
    # Slurm drops a job that can no longer end by its deadline, even if Snakemake is gone by then.
    options = {"deadline": f"now+{math.ceil(queue_minutes) + runtime}minutes", "nodelist": site.host or target.node}
    options["reservation"] = target.reservation
    resources: dict[str, int | str] = {
        "runtime": runtime,
        "mem_mb": target.mem_mb or math.ceil(memory_bytes / 2**20),
        "cpus_per_gpu" if site.gpus else "cpus_per_task": target.cpus,
        "gres": ":".join(filter(None, ["gpu", target.gpu_model, str(site.gpus)])) if site.gpus else "",
        "slurm_partition": target.partition,
        "slurm_account": target.account,
        "constraint": target.constraint,
        "qos": target.qos,
        "slurm_extra": shlex.join(f"--{name}={value}" for name, value in options.items() if value),
    }
    return {name: value for name, value in resources.items() if value}


def allocations_for(site: Site, tasks: list[Task], queue_minutes: float) -> list[Allocation]:
    """A fleet's host gets a single one, since each takes all its cards."""
    batches: list[list[tuple[Task, float, int]]] = []
    for task in tasks:
        seconds, memory_bytes = seconds_and_bytes(task)
        seconds *= site.cards
        follows_its_search = bool(batches) and batches[-1][-1][0].suite == TUNING
        fits = bool(batches) and sum(each[1] for each in batches[-1]) + seconds <= 60 * _LONGEST_MINUTES
        if not (fits or follows_its_search or (batches and site.host)):
            batches.append([])
        batches[-1].append((task, seconds, memory_bytes))
    return [
        Allocation(
            site=site,
            number=number,
            tasks=[each[0] for each in batch],
            resources=_resources(site, sum(each[1] for each in batch), max(each[2] for each in batch), queue_minutes),
        )
        for number, batch in enumerate(batches, 1)
    ]
