rule tables:
    """Tables and text reports from the stored records."""
    input:
        records,
    output:
        [
            report(
                f"results/tables/{suite}.csv",
                caption="../report/table.rst",
                category="Tables",
                labels={"suite": suite},
            )
            for suite in SUITE_COLUMNS
        ],
    log:
        "results/jobs/tables.log",
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        bootstrap=invocation.bootstrap,
        selection=lambda wildcards: invocation.selection_json(),
    message:
        "Building tables and text reports"
    script:
        "../scripts/build_tables.py"


rule figures:
    """Tables, text reports, figures and the page from the stored records. Never measures."""
    input:
        rules.tables.output,
        lambda wildcards: invocation.report_trigger(),
    output:
        touch("results/jobs/figures.done"),
        report("results/index.html", caption="../report/page.rst", category="Findings", labels={"page": "Everything"}),
        report(
            directory("results/jobs/gallery"),
            patterns=["{family,[^/]+}/{name}.png"],
            caption="../report/figure.rst",
            category="Figures",
            labels={"figure": "{name}"},
        ),
    log:
        "results/jobs/figures.log",
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        bootstrap=invocation.bootstrap,
        selection=lambda wildcards: invocation.selection_json(),
        captions=CAPTIONS,
    message:
        "Drawing figures and the page"
    script:
        "../scripts/build_figures.py"
