rule limits:
    """Copy and read bandwidth and the FMA rate, for one device."""
    input:
        order=job_file("limits", ".json"),
    output:
        job_file("limits", ".done"),
    log:
        job_file("limits", ".log"),
    conda:
        device_environment
    threads: lambda wildcards: workflow.cores  # keeps every other job off the machine
    resources:
        gpu=1,
    params:
        bootstrap=invocation.bootstrap,
    message:
        "Measuring {rule} {wildcards.job} on {wildcards.device}"
    script:
        "../scripts/measure.py"


# One job for each device, precision and mode.
use rule limits as gemm with:
    input:
        order=job_file("gemm", ".json"),
    output:
        job_file("gemm", ".done"),
    log:
        job_file("gemm", ".log"),


# One search for each device and precision.
use rule limits as tuning with:
    input:
        order=job_file("tuning", ".json"),
    output:
        job_file("tuning", ".done"),
    log:
        job_file("tuning", ".log"),


use rule limits as xgemm with:
    input:
        search_receipt,
        order=job_file("xgemm", ".json"),
    output:
        job_file("xgemm", ".done"),
    log:
        job_file("xgemm", ".log"),


# One job for each device and large matrix; small ones share jobs.
use rule limits as spmv with:
    input:
        order=job_file("spmv", ".json"),
    output:
        job_file("spmv", ".done"),
    log:
        job_file("spmv", ".log"),


use rule limits as tensor with:
    input:
        order=job_file("tensor", ".json"),
    output:
        job_file("tensor", ".done"),
    log:
        job_file("tensor", ".log"),


use rule limits as batched with:
    input:
        order=job_file("batched", ".json"),
    output:
        job_file("batched", ".done"),
    log:
        job_file("batched", ".log"),


use rule limits as graphs with:
    input:
        order=job_file("graphs", ".json"),
    output:
        job_file("graphs", ".done"),
    log:
        job_file("graphs", ".log"),
