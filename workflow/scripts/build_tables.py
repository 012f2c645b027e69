from matmark.pipeline.present import build_tables

build_tables(snakemake.params.shipped, snakemake.log[0])
