from pathlib import Path

from matmark.pipeline.invocation import Invocation
from matmark.report.columns import SUITE_COLUMNS

ROOT = Path(str(workflow.current_basedir)).parents[1]
ENVIRONMENT = str(ROOT / "envs/cpu.yaml")

invocation = Invocation(workflow, config, ROOT)


resource_scopes:
    gpu="local",


wildcard_constraints:
    plan="[^/]+",
    device="[^/]+",
    job="[^/]+",


def job_file(suite, extension):
    """A job has an order (json), a log, and a receipt (done). Its records are no output, so Snakemake never deletes them."""
    return str(Path("results/work/{plan}/{device}", suite, "{job}").with_suffix(extension))


def plan_then_figures(wildcards):
    invocation.make_plan()
    return "results/work/figures.done"


def records(wildcards):
    """Without a plan there are no receipts, so nothing is measured."""
    return [invocation.report_trigger(), *invocation.receipts()]


def search_receipt(wildcards):
    search = Path(job_file("tuning", ".json").format(**wildcards))
    return [str(search.with_suffix(".done"))] if search.exists() else []
