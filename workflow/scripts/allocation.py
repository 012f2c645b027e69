import runpy

runpy.run_path(snakemake.params.bootstrap)
from matmark.cluster.node import run_allocation

run_allocation(snakemake.input[0], snakemake.output[0], snakemake.log[0])
