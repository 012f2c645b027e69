rule tables:
    """Tables and text reports from the stored records."""
    input:
        records,
    output:
        expand("results/tables/{suite}.csv", suite=SUITE_COLUMNS),
    log:
        "results/jobs/tables.log",
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        bootstrap=invocation.bootstrap,
    message:
        "Building tables and text reports"
    script:
        "../scripts/build_tables.py"


rule figures:
    """Tables, text reports and figures from the stored records. Never measures."""
    input:
        rules.tables.output,
        lambda wildcards: invocation.report_trigger(),
    output:
        touch("results/jobs/figures.done"),
    log:
        "results/jobs/figures.log",
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        bootstrap=invocation.bootstrap,
    message:
        "Drawing figures"
    script:
        "../scripts/build_figures.py"
