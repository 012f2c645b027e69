rule fetch:
    """Download the matrices that are named, for nodes with no network. Never measures."""
    log:
        "results/jobs/fetch.log",
    localrule: True
    conda:
        CPU_ENVIRONMENT
    params:
        bootstrap=plan.bootstrap,
        settings=lambda wildcards: plan.settings.model_dump(mode="json", include={"matrices", "mirrors", "cache"}),
        bases=lambda wildcards: list(map(str, plan.bases)),
    script:
        "../scripts/fetch_matrices.py"
