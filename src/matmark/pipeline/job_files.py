"""Answers Snakemake's questions about a job from the job's own file, which a node can read as well as the planner."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from matmark.locations import WORK
from matmark.pipeline.environment import conda_file

CPU_ENVIRONMENT = str(conda_file(with_cuda=False))


def job_file(suite: str, extension: str) -> str:
    """A job has an order (.json), a log, and a receipt (.done). Records are no output, so they are never deleted."""
    return f"{WORK}/{{plan}}/{{device}}/{suite}/{{job}}{extension}"


def _content(suite: str, wildcards: Any) -> Any:
    return json.loads(Path(job_file(suite, ".json").format(**wildcards)).read_bytes())


def search_receipt(wildcards: Any) -> list[str]:
    search = Path(job_file("tuning", ".json").format(**wildcards))
    return [str(search.with_suffix(".done"))] if search.exists() else []


def device_environment(wildcards: Any) -> str:
    order = next(Path(WORK, wildcards.plan, wildcards.device).glob("*/*.json"))
    return str(conda_file(with_cuda=not json.loads(order.read_bytes())["device"]["stacks"]["cuda"]["problem"]))


def target_environment(wildcards: Any) -> str:
    return str(conda_file(with_cuda=not _content("target", wildcards)["site"]["on_cpu"]))


def slurm_resource(name: str) -> Callable[[Any], object]:
    """Snakemake leaves out a resource whose function gives None."""
    return lambda wildcards: _content("target", wildcards)["resources"].get(name)
