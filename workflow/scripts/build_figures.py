import runpy

runpy.run_path(snakemake.params.bootstrap)
from matmark.pipeline.present import build_figures

build_figures(snakemake.log[0], snakemake.params.selection)
