from matmark.pipeline.present import build_figures

build_figures(snakemake.params.shipped, snakemake.log[0])
