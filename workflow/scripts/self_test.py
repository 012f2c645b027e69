"""Tries a device's back ends, and writes down the device as its jobs are to use it."""

import runpy
from pathlib import Path

runpy.run_path(snakemake.params.bootstrap)
from matmark.devices.lock import card_lock
from matmark.measure import readiness
from matmark.measure.progress import Progress
from matmark.planning import tested_device
from matmark.planning.stopping import stopping_on_error

with stopping_on_error():
    progress = Progress("self_test", Path(snakemake.log[0]))
    device = tested_device.on_working_platform(tested_device.as_seen_from_here(snakemake.wildcards.device))
    with card_lock(device, progress.say):
        device = readiness.checked(device, snakemake.params.backends)
    if "opencl" in snakemake.params.backends and not device.has("opencl"):
        progress.say(device.stacks["opencl"].problem)
    tested_device.save(device, Path(snakemake.output[0]))
