"""Measures one job's pending cases on the tested device, and appends their records to results/runs/."""

import runpy
from pathlib import Path

runpy.run_path(snakemake.params.bootstrap)
from matmark.devices.info import DeviceInfo
from matmark.locations import RESULTS
from matmark.planning.job import Job
from matmark.planning.measuring import carry_out
from matmark.planning.stopping import stopping_on_error

with stopping_on_error():
    job = Job.model_validate_json(snakemake.params.job)
    device = DeviceInfo.model_validate_json(Path(snakemake.input.device).read_bytes())
    carry_out(job.on(device), RESULTS, Path(snakemake.log[0]))
