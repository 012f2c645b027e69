rule measure_spmv:
    """Every SpMV kernel on one matrix, or on a batch of small ones, for one device and precision."""
    input:
        device="results/jobs/{device}/device.json",
    output:
        update(touch("results/jobs/{device}/spmv/{precision}/{matrix}.done")),
    log:
        "results/jobs/{device}/spmv/{precision}/{matrix}.log",
    priority: plan.priority("spmv")
    conda:
        plan.environment
    threads: ALL_CORES
    params:
        bootstrap=plan.bootstrap,
        job=plan.job,
    script:
        "../scripts/measure.py"


use rule all as spmv with:
    input:
        plan.measured("spmv"),
        rules.figures.output,
    log:
        "results/jobs/spmv.log",
