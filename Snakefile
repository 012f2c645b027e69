# matmark measures GEMM, a tuned xgemm and SpMV, and builds tables, figures and reports. See README.md.

from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"


rule all:
    """Measure what is missing, failed or out of date; build everything; fail if a case is wrong or failed."""
    input:
        "results/jobs/figures.done",
    log:
        "results/summary.txt",
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        bootstrap=invocation.bootstrap,
        plan=lambda wildcards: invocation.plan_json(),
        work=str(invocation.folder),
        aloud=invocation.is_module,  # a module's handlers do not run
    message:
        "Judging the cases that were asked for"
    script:
        "workflow/scripts/conclude.py"


include: "workflow/rules/fetch.smk"
include: "workflow/rules/measure.smk"
include: "workflow/rules/cluster.smk"
include: "workflow/rules/report.smk"


onsuccess:
    invocation.show_summary()


onerror:
    invocation.salvage()
