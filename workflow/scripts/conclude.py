from matmark.pipeline.verdict import conclude

conclude(snakemake.params.plan, snakemake.log[0])
