import runpy

runpy.run_path(snakemake.params.bootstrap)
from matmark.pipeline.fetch import fetch_matrices

fetch_matrices(snakemake.params.wanted, snakemake.log[0])
