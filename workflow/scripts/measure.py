import runpy

runpy.run_path(snakemake.params.bootstrap)
from matmark.jobs.job import run_job

run_job(snakemake.input.order, snakemake.output[0], snakemake.log[0])
