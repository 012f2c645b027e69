"""Asks Slurm about its nodes and our jobs."""

import contextlib
import os
import re
import subprocess
import time
from collections.abc import Callable

from matmark.errors import SettingsError

_SECONDS = 60
_POLL_SECONDS = 60


def _ask(*command: str) -> list[str]:
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=_SECONDS, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SettingsError(f"targets: `hosts` needs Slurm's {command[0]}: {error}") from None
    if done.returncode or (not done.stdout.strip() and done.stderr):
        raise SettingsError(f"targets: `{' '.join(command)}` failed: {done.stderr.strip()}")
    return done.stdout.splitlines()


def count_gpus(resources: str, model: str) -> int:
    """`resources` is a node's generic resources, such as gpu:a100:4(S:0-1),shard:8."""
    total = 0
    for resource in re.sub(r"\(.*?\)", "", resources).split(","):
        name, *fields = resource.split(":")
        if name == "gpu" and (not model or model in fields):
            total += int(fields[-1]) if fields and fields[-1].isdigit() else 1
    return total


def gpus_by_host(hosts: str, model: str) -> dict[str, int]:
    """`hosts` is in Slurm's notation, such as node[01-40],spare."""
    names = _ask("scontrol", "show", "hostnames", hosts)
    lines = _ask("sinfo", "--all", "--noheader", "--Node", "--format=%N %G")
    resources = dict(line.strip().partition(" ")[::2] for line in lines)
    if unknown := [name for name in names if name not in resources]:
        raise SettingsError(f"targets: Slurm knows no node '{unknown[0]}' ({len(unknown)} unknown in '{hosts}')")
    return {name: count_gpus(resources[name], model) for name in names}


def cancel_after_waiting(markers: Callable[[], list[str]], minutes: float) -> None:
    """Cancels this user's jobs with a marker in their comment once they have been queued for that long. Never returns.

    Slurm's own deadline is not enough: it is not checked for a job whose partition is down.
    """
    queued_since: dict[str, float] = {}
    while True:
        time.sleep(min(_POLL_SECONDS, 6 * minutes))
        with contextlib.suppress(SettingsError):  # a busy controller is asked again next time
            for line in _ask("squeue", f"--user={os.getuid()}", "--states=PENDING", "--noheader", "--format=%i %k"):
                job, _, comment = line.strip().partition(" ")
                waited = time.monotonic() - queued_since.setdefault(job, time.monotonic())
                if waited > 60 * minutes and any(marker in comment for marker in markers()):
                    _ask("scancel", "--state=PENDING", job)
