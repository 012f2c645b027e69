rule fetch:
    """Download the matrices that are named, for nodes with no network. Never measures."""
    log:
        "results/jobs/fetch.log",
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        bootstrap=invocation.bootstrap,
        wanted=lambda wildcards: invocation.fetch_json(),
    script:
        "../scripts/fetch_matrices.py"
