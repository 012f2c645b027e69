"""Judges the cases that were asked for, writes results/summary.txt, and sets the exit status."""

import runpy
import sys

runpy.run_path(snakemake.params.bootstrap)
from matmark.locations import SUMMARY
from matmark.planning.plan import Plan
from matmark.planning.stopping import stopping_on_error
from matmark.planning.verdict import write_summary
from matmark.report.building import build_what_is_stale

with stopping_on_error():
    build_what_is_stale(snakemake.params.selection)  # if another workflow's rule had them built before the measuring
    summary, well = write_summary(Plan.model_validate_json(snakemake.params.plan))
if snakemake.params.aloud:
    print(summary, flush=True)
if not well:
    sys.exit(f"Some of the cases asked for are wrong, failed or missing; {SUMMARY} says why.")
