rule measure_scaling:
    """y = 3 x, for one device and precision."""
    input:
        device="results/jobs/{device}/device.json",
    output:
        update(touch("results/jobs/{device}/scaling/{precision}.done")),
    log:
        "results/jobs/{device}/scaling/{precision}.log",
    priority: plan.priority("scaling")
    conda:
        plan.environment
    threads: ALL_CORES
    params:
        bootstrap=plan.bootstrap,
        job=plan.job,
    script:
        SCRIPTS / "measure.py"


use rule all as scaling with:
    input:
        plan.measured("scaling"),
        rules.figures.output,
    log:
        "results/jobs/scaling.log",
