from matmark.pipeline.invocation import Invocation
from matmark.pipeline.job_files import (
    CPU_ENVIRONMENT,
    device_environment,
    job_file,
    search_receipt,
    slurm_resource,
    target_environment,
)
from matmark.report.captions import CAPTIONS
from matmark.report.columns import SUITE_COLUMNS

invocation = Invocation(workflow, config)


report: "../report/workflow.rst"


resource_scopes:
    gpu="local",


wildcard_constraints:
    plan="[^/]+",
    device="[^/]+",
    job="[^/]+",


def records(wildcards):
    """There are receipts only if measuring is wanted."""
    return [invocation.report_trigger(), *invocation.receipts()]
