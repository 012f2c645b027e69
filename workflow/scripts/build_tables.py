import runpy

runpy.run_path(snakemake.params.bootstrap)
from matmark.pipeline.present import build_tables

build_tables(snakemake.log[0], snakemake.params.selection)
