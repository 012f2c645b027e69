# matmark measures GEMM, a tuned xgemm and SpMV, and builds tables, figures and reports. See README.md.

from snakemake.utils import min_version

min_version("9.27")


include: "workflow/rules/common.smk"


rule all:
    """Measure what is missing, failed or out of date; build everything; fail if a case is wrong or failed."""
    input:
        plan_then_figures,
    log:
        "results/summary.txt",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        plan=lambda wildcards: invocation.plan_json(),
    script:
        "workflow/scripts/conclude.py"


include: "workflow/rules/measure.smk"
include: "workflow/rules/report.smk"


onsuccess:
    invocation.show_summary()


onerror:
    invocation.show_summary()
