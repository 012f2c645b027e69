rule measure_xgemm:
    """Our OpenCL GEMM and its peers at every size, for one device and precision, after its search."""
    input:
        plan.earlier_job("tuning"),
        device="results/jobs/{device}/device.json",
    output:
        update(touch("results/jobs/{device}/xgemm/{precision}.done")),
    log:
        "results/jobs/{device}/xgemm/{precision}.log",
    priority: plan.priority("xgemm")
    conda:
        plan.environment
    threads: ALL_CORES
    params:
        bootstrap=plan.bootstrap,
        job=plan.job,
    script:
        "../scripts/measure.py"


use rule all as xgemm with:
    input:
        plan.measured("xgemm"),
        rules.figures.output,
    log:
        "results/jobs/xgemm.log",
