import runpy

runpy.run_path(snakemake.params.bootstrap)
from matmark.pipeline.verdict import conclude

conclude(snakemake.params.plan, snakemake.params.work, snakemake.log[0], snakemake.params.aloud)
